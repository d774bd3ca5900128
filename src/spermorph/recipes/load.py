"""Reading a recipe from its TOML file and the user's overrides."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from spermorph.errors import RecipeError
from spermorph.files import PathLike
from spermorph.recipes.schema import Fusion, Network, Phases, Recipe, Settings, TwoStage

_BUILT_IN = Path(__file__).with_name("builtin")
_SECTIONS: dict[str, type[Settings]] = {"two_stage": TwoStage, "fusion": Fusion}
# A value that was chosen to go with a key does not outlive the user's change of that key.
_RESETS = {"epochs": "min_steps", "backbone": "drop_stages"}

Table = dict[str, Any]


def built_in() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def parse_overrides(assignments: Iterable[str]) -> Table:
    """`KEY=VALUE` pairs. A value is read as TOML, or else taken as text."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise RecipeError(f"--set {assignment} has no value. Write KEY=VALUE, such as --set epochs=20.")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key.strip()] = text.strip()
    return overrides


def load_recipe(recipe: PathLike, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """A built-in recipe by name, or a file. An override of a network's key, such as `epochs`, reaches every network."""
    overrides = dict(overrides or {})
    try:
        table = _read(recipe)
        defaults = table.pop("defaults", {})
        table["members"] = {name: _merged(defaults, member) for name, member in table.get("members", {}).items()}
        if "student" in table:
            table["student"] = _merged(defaults, table["student"])
        for key, value in overrides.items():
            _override(table, key, value, overrides)
        return Recipe.model_validate(table)
    except ValidationError as error:
        raise RecipeError(f"Recipe {recipe}: {_explain(error)}") from None
    except (AttributeError, TypeError):
        raise RecipeError(
            f"Recipe {recipe}: a plain value stands where a table belongs. See docs/recipes.md."
        ) from None


def _read(recipe: PathLike) -> Table:
    path = _BUILT_IN / f"{recipe}.toml" if str(recipe) in built_in() else Path(recipe)
    if not path.is_file():
        raise RecipeError(f"There is no recipe {recipe}. Give a TOML file or one of: {', '.join(built_in())}.")
    try:
        table = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RecipeError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    base = table.pop("extends", None)
    if base is not None and base not in built_in():
        raise RecipeError(f"{path} extends {base!r}, which is none of: {', '.join(built_in())}.")
    return _merged(_read(base), table) if base else table


def _merged(base: Table, changes: Table) -> Table:
    """Tables merge key by key, except the lists of members and of categories, which are replaced whole."""
    return base | {
        key: _merged(base[key], value)
        if isinstance(base.get(key), dict) and key not in ("members", "categories")
        else value
        for key, value in changes.items()
    }


def _override(table: Table, key: str, value: Any, overrides: Table) -> None:
    *parents, last = key.removeprefix("defaults.").split(".")
    first = (*parents, last)[0]
    if first in Network.model_fields:
        roots = [*table["members"].values(), *([table["student"]] if "student" in table else [])]
    else:
        roots = [table[name] for name, kind in _SECTIONS.items() if name in table and first in kind.model_fields]
    for root in roots or [table]:
        for parent in parents:
            root[parent] = dict(root.get(parent, {}))
            root = root[parent]
        root[last] = value
        if last in _RESETS and not any(other.endswith(_RESETS[last]) for other in overrides):
            root.pop(_RESETS[last], None)


def _explain(error: ValidationError) -> str:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        kinds: list[type[Settings]] = [Recipe, Network, Phases, *_SECTIONS.values()]
        keys = {key for kind in kinds for key in kind.model_fields}
        close = difflib.get_close_matches(str(problem["loc"][-1]), keys - {problem["loc"][-1]}, 1)
        return f"unknown key {where}. " + (f"Did you mean {close[0]}?" if close else "docs/recipes.md lists the keys.")
    given = "" if isinstance(problem["input"], dict) else f", not {problem['input']!r}"
    return f"{where or 'settings'}: {problem['msg'].removeprefix('Value error, ')}{given}."
