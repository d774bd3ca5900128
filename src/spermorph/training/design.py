"""What a run will be: its recipe settled against the data, its folds, and a key for each job."""

from pathlib import Path

import numpy as np

from spermorph import taxonomy
from spermorph.data.dataset import Dataset
from spermorph.data.folds import Split, link_groups, make_splits
from spermorph.data.scan import scan
from spermorph.ensemble.fusion import fusion_votes
from spermorph.errors import DataError, RecipeError
from spermorph.files import file_hash, value_hash
from spermorph.imaging.decode import Image
from spermorph.imaging.heads import WHOLE_CELL_HEAD_LENGTHS, find_head
from spermorph.recipes.members import STUDENT, members
from spermorph.recipes.schema import Network, Recipe
from spermorph.runs import Design, Run
from spermorph.training import schedule
from spermorph.training.networks import require_backbone

REVISION = 1
"""Part of every job's key. Raise it when the same settings would train a different network."""

WIDE_FROM_EPOCHS = 40
"""Wide augmentation pays where a network sees each image often enough to learn it by heart, and slows it elsewhere."""


def design_run(dataset: Dataset, recipe: Recipe, folds: int, seed: int) -> Design:
    if folds < 1 or seed < 0:
        raise DataError(f"--folds must be at least 1 and --seed at least 0, not {folds} and {seed}.")
    teacher = Run.open(recipe.teacher) if recipe.teacher else None
    if teacher:
        taken = ("members", "two_stage", "fusion", "protocol", "tune_share")
        recipe = recipe.model_copy(update={key: getattr(teacher.recipe, key) for key in taken})
    _require_fit(recipe, dataset)
    found = scan(dataset)
    dataset = found.dataset
    _require_fit(recipe, dataset)
    head_lengths = _head_lengths(dataset)
    recipe = _settled(recipe, dataset, head_lengths)
    groups = link_groups([item.patient for item in dataset.items], found.hashes)
    splits, notes = make_splits(dataset.items, groups, folds, seed, recipe.tune_share, recipe.protocol == "paper")
    dataset = Dataset(dataset.source, dataset.items, (*dataset.notes, *notes))
    content = value_hash([found.hashes, [item.label for item in dataset.items]])
    weights = {
        s.weights: file_hash(Path(s.weights)) for s in _networks(recipe) if s.weights not in ("pretrained", "random")
    }
    jobs = {split.name: _keys(recipe, dataset, split, [REVISION, content, seed], weights) for split in splits}
    if teacher and any(
        not set(keys.values()) - {keys[STUDENT]} <= set(teacher.design.jobs.get(name, {}).values())
        for name, keys in jobs.items()
    ):
        raise RecipeError(
            f"The teacher {recipe.teacher} was trained on other data or folds, so it has seen this run's test images. "
            "Give the same data, --folds and --seed."
        )
    return Design(recipe, seed, dataset, found.hashes, groups, tuple(splits), jobs, found.failures, head_lengths)


def _networks(recipe: Recipe) -> list[Network]:
    return [*recipe.members.values(), *([recipe.student] if recipe.student else [])]


def _require_fit(recipe: Recipe, dataset: Dataset) -> None:
    if len(dataset.classes) < 2:
        raise DataError(f"The data has only the class {dataset.classes[0]}. Training needs at least two.")
    members(recipe, dataset.classes)
    for settings in _networks(recipe):
        require_backbone(settings)
    if recipe.fusion and recipe.fusion.deploy not in (
        votes := ["auto", *fusion_votes(recipe.fusion, list(recipe.members))]
    ):
        raise RecipeError(
            f"deploy={recipe.fusion.deploy} names no combination. Use auto or a name such as {votes[-1]}."
        )


def _head_lengths(dataset: Dataset) -> float:
    def ratio(crop: Image) -> float | None:
        head = find_head(crop)
        return max(crop.shape[:2]) / head.length if head else None

    some = dataset.subset(range(0, len(dataset.items), len(dataset.items) // 300 + 1))
    ratios = [value for value in some.map(ratio) if isinstance(value, float)]
    return round(float(np.median(ratios)), 2) if ratios else WHOLE_CELL_HEAD_LENGTHS


def _settled(recipe: Recipe, dataset: Dataset, head_lengths: float) -> Recipe:
    """Settle each `auto`. Where anything suggests that tails matter, the whole view is added, and is larger."""
    tails = head_lengths >= WHOLE_CELL_HEAD_LENGTHS or any(map(taxonomy.may_depend_on_tail, dataset.classes))

    def settle(settings: Network) -> Network:
        chosen = {
            "view": "both" if tails else "head",
            "whole_size": settings.size * 3 // 2 if tails else settings.size,
            "augment": "wide" if schedule.epochs(settings, len(dataset.items)) >= WIDE_FROM_EPOCHS else "stain",
        }
        return settings.model_copy(update={key: chosen[key] for key in chosen if getattr(settings, key) == "auto"})

    settled = {name: settle(settings) for name, settings in recipe.members.items()}
    return recipe.model_copy(update={"members": settled, "student": recipe.student and settle(recipe.student)})


def _keys(recipe: Recipe, dataset: Dataset, split: Split, common: object, weights: dict[str, str]) -> dict[str, str]:
    """A key holds all that decides a job's result and nothing else, so equal keys in two runs are the same job."""
    rows = value_hash([split.train.tolist(), split.tune.tolist()])
    keys: dict[str, str] = {}
    for member in members(recipe, dataset.classes):
        settings = member.settings.model_dump() | {
            "weights": weights.get(member.settings.weights, member.settings.weights)
        }
        teachers = [keys, recipe.model_dump(include={"two_stage", "fusion"})] if member.name == STUDENT else []
        keys[member.name] = value_hash([common, rows, settings, member.groups, teachers])
    return keys
