"""The networks that a recipe needs for a given list of classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spermorph import taxonomy
from spermorph.errors import RecipeError
from spermorph.recipes.schema import Network, Recipe, TwoStage

STUDENT = "student"
TEACHERS_SHARE = 0.7
"""Of a student's target. The rest is the label, which keeps a class alive that the teachers never choose."""
SPLITTER = "splitter"
MEASUREMENTS = "measurements"
"""The voter that classifies the finder's measurements."""
FINDER = "finder"
"""Where that voter's features come from, as another classifier's come from a network."""


@dataclass(frozen=True)
class Member:
    """A network to train.

    Attributes:
        groups: Its output k stands for the classes `groups[k]`. Images of other classes are not shown.
        is_student: Whether it learns from the other members.
        stain: The only stain that it is shown, or empty for all.
    """

    name: str
    settings: Network
    groups: tuple[tuple[str, ...], ...]
    is_student: bool = False
    stain: str = ""


def role_name(role: str, member: str) -> str:
    """The name of a network in its role: as the splitter, as one category's specialist or as one stain's student."""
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


def members(recipe: Recipe, classes: Sequence[str], stains: Sequence[str] = ()) -> list[Member]:
    """Every network of one split, with the students, if there are any, last."""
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
    if recipe.student:
        found.append(Member(STUDENT, recipe.student, flat, is_student=True))
        found += [
            Member(role_name(STUDENT, stain), recipe.student, flat, is_student=True, stain=stain)
            for stain in (stains if recipe.student_per_stain and len(stains) > 1 else ())
        ]
    return found
