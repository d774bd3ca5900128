"""The networks that a recipe needs for a given list of classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spermorph import taxonomy
from spermorph.errors import RecipeError
from spermorph.recipes.schema import Network, Recipe, TwoStage

STUDENT = "student"
SPLITTER = "splitter"


@dataclass(frozen=True)
class Member:
    """A network to train. Its output k stands for the classes `groups[k]`; images of other classes are not shown."""

    name: str
    settings: Network
    groups: tuple[tuple[str, ...], ...]


def role_name(role: str, member: str) -> str:
    """The name of a recipe's member when it is trained as the splitter or as one category's specialist."""
    return f"{role}.{member}"


def categories(two_stage: TwoStage, classes: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The recipe's categories, less the classes that the data lacks. Each class must be in exactly one."""
    spelling = {name.casefold(): name for name in classes}
    listed = {
        category: [spelling.get(taxonomy.canonical(name).casefold()) for name in names]
        for category, names in two_stage.categories.items()
    }
    times = Counter(name for names in listed.values() for name in names)
    for name in classes:
        if times[name] != 1:
            fault = "repeat" if times[name] else "miss"
            raise RecipeError(
                f"The recipe's categories {fault} the class {name}. List it once under two_stage.categories."
            )
    present = {category: tuple(name for name in classes if name in names) for category, names in listed.items()}
    return {category: names for category, names in present.items() if names}


def members(recipe: Recipe, classes: Sequence[str]) -> list[Member]:
    """Every network of one split, with the student, if there is one, last."""
    flat = tuple((name,) for name in classes)
    found = []
    if not recipe.two_stage or recipe.two_stage.ablation:
        found += [Member(name, settings, flat) for name, settings in recipe.members.items()]
    if recipe.two_stage:
        branches = categories(recipe.two_stage, classes)
        for name, settings in recipe.members.items():
            if len(branches) > 1 and (name == recipe.two_stage.splitter or recipe.two_stage.ablation):
                found.append(Member(role_name(SPLITTER, name), settings, tuple(branches.values())))
            found += [
                Member(role_name(category, name), settings, tuple((within,) for within in names))
                for category, names in branches.items()
                if len(names) > 1
            ]
    return found + ([Member(STUDENT, recipe.student, flat)] if recipe.student else [])
