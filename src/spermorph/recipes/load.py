"""Reading a recipe from its TOML file and the user's overrides."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from spermorph.errors import RecipeError
from spermorph.files import PathLike, as_path, read_json
from spermorph.recipes.schema import Fusion, Network, Phases, Recipe, Settings, TwoStage

_BUILT_IN = Path(__file__).with_name("builtin")
_SECTIONS: dict[str, type[Settings]] = {"two_stage": TwoStage, "fusion": Fusion}
# A value that was chosen to go with a key does not outlive the user's change of that key.
_RESETS = {"epochs": "min_steps", "backbone": "drop_stages"}
_VARIANT = "for_grey_heads"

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
    """A built-in recipe by name, a file, or the recipe of a run.

    An override of a network's key, such as `epochs`, reaches every network.
    """
    as_path(recipe, "recipe", "a name or a path")
    if not isinstance(overrides, Mapping | None):
        raise RecipeError(f"The overrides must be a dict, such as {{'epochs': 3}}, not {type(overrides).__name__}.")
    overrides = dict(overrides or {})
    try:
        table = _read(recipe)
        defaults = table.pop("defaults", {})
        table["members"] = {name: _merged(defaults, member) for name, member in table.get("members", {}).items()}
        if "student" in table:
            table["student"] = _merged(defaults, table["student"])
        for network in _networks(table):
            if _VARIANT in network:
                changes = network.pop(_VARIANT)
                network[_VARIANT] = _merged(network, changes) if changes else None
        for key, value in overrides.items():
            _override(table, key, value, overrides)
        return Recipe.model_validate(table)
    except ValidationError as error:
        raise RecipeError(f"Recipe {recipe}: {_explain(error)}") from None
    except (AttributeError, TypeError):
        raise RecipeError(
            f"Recipe {recipe}: a plain value stands where a table belongs. See docs/recipes.md."
        ) from None


def _networks(table: Table) -> list[Table]:
    return [*table["members"].values(), *([table["student"]] if "student" in table else [])]


def _of_run(record: Path) -> Table:
    try:
        return {key: value for key, value in read_json(record)["recipe"].items() if value is not None}
    except (ValueError, KeyError):
        raise RecipeError(f"{record} is damaged, so its recipe cannot be read.") from None


def _read(recipe: PathLike) -> Table:
    path = _BUILT_IN / f"{recipe}.toml" if str(recipe) in built_in() else Path(recipe)
    if (path / "run.json").is_file():
        return _of_run(path / "run.json")
    if not path.is_file():
        raise RecipeError(f"There is no recipe {recipe}. Give a TOML file, a run or one of: {', '.join(built_in())}.")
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
        roots = _networks(table)
    else:
        roots = [table[name] for name, kind in _SECTIONS.items() if name in table and first in kind.model_fields]
    for root in roots or [table]:
        for parent in parents:
            root[parent] = dict(root.get(parent) or {})
            root = root[parent]
        _set(root, last, value, overrides)


def _set(table: Table, key: str, value: Any, overrides: Table) -> None:
    table[key] = (value or None) if key == _VARIANT else value
    if key in _RESETS and not any(other.endswith(_RESETS[key]) for other in overrides):
        table.pop(_RESETS[key], None)
    # What the user sets holds whatever the data turns out to be.
    if key != _VARIANT and (variant := table.get(_VARIANT)):
        _set(variant, key, value, overrides)
        if key in ("backbone", "weights"):
            # The variant's own backbone would not fit the user's weights, nor its rate the user's backbone.
            variant.update(backbone=table.get("backbone"), lr=table.get("lr"))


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
