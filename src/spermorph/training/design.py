"""What a run will be: its recipe settled against the data, its folds, and a key for each job."""

from dataclasses import dataclass, replace

import numpy as np

from spermorph import taxonomy
from spermorph.data.dataset import Dataset
from spermorph.data.folds import Split, link_groups, make_splits, without_ties
from spermorph.data.scan import scan
from spermorph.ensemble.fusion import fusion_votes
from spermorph.errors import DataError, RecipeError
from spermorph.imaging.decode import Image
from spermorph.imaging.heads import WHOLE_CELL_HEAD_LENGTHS, find_head
from spermorph.imaging.unstained import find_head_by_edges, is_grey
from spermorph.recipes.members import members
from spermorph.recipes.schema import Network, Recipe
from spermorph.runs import Design, Run
from spermorph.training import schedule
from spermorph.training.keys import job_keys, source_hashes
from spermorph.training.networks import require_backbone

WIDE_FROM_EPOCHS = 40
"""Wide augmentation pays where a network sees each image often enough to learn it by heart, and slows it elsewhere."""
HEAD_ALONE_LENGTHS = 2.5
"""A crop that is at most this many head lengths wide shows the head and its neck, and nothing else."""

_LOOKED_AT = 300
_FROM_TEACHER = ("members", "two_stage", "fusion", "measurements", "targets", "protocol", "tune_share")


@dataclass(frozen=True)
class Crops:
    """What a dataset's usual crop is like. `head_lengths` is its width."""

    head_lengths: float
    are_grey_heads: bool


def design_run(dataset: Dataset, recipe: Recipe, folds: int, seed: int, training_seed: int | None = None) -> Design:
    training_seed = seed if training_seed is None else training_seed
    for option, value, least in (("folds", folds, 1), ("seed", seed, 0), ("training-seed", training_seed, 0)):
        if not isinstance(value, int | np.integer) or value < least:
            raise DataError(f"--{option} must be a whole number of at least {least}, not {value!r}.")
    seed, training_seed = int(seed), int(training_seed)
    teacher = Run.open(recipe.teacher) if recipe.teacher else None
    if teacher:
        recipe = recipe.model_copy(update={key: getattr(teacher.recipe, key) for key in _FROM_TEACHER})
    _require_fit(recipe, dataset)
    found = scan(dataset)
    dataset = found.dataset
    _require_fit(recipe, dataset)
    crops = _crops(dataset)
    recipe = _settled(recipe, dataset, crops)
    groups = link_groups([item.patient for item in dataset.items], found.hashes)
    splits, notes = make_splits(dataset.items, groups, folds, seed, recipe.tune_share, recipe.protocol == "paper")
    splits = [without_ties(split, dataset.items, still_train=recipe.targets == "soft") for split in splits]
    _require_every_stain(recipe, dataset, splits)
    dataset = replace(dataset, notes=(*dataset.notes, *notes))
    design = Design(
        recipe=recipe,
        seed=seed,
        dataset=dataset,
        hashes=found.hashes,
        groups=groups,
        splits=tuple(splits),
        jobs={},
        unreadable=found.failures,
        head_lengths=crops.head_lengths,
        training_seed=training_seed,
        sources=source_hashes(recipe),
    )
    jobs = job_keys(design)
    if teacher:
        _require_same_teachers(recipe, dataset, jobs, teacher)
    return replace(design, jobs=jobs)


def _require_fit(recipe: Recipe, dataset: Dataset) -> None:
    if dataset.scheme.several:
        _require_plain_vote(recipe)
    elif len(dataset.classes) < 2:
        raise DataError(f"The data has only the class {dataset.classes[0]}. Training needs at least two.")
    members(recipe, dataset.classes)
    for settings in recipe.networks:
        require_backbone(settings)
    if recipe.fusion and recipe.fusion.deploy not in (
        votes := ["auto", *fusion_votes(recipe.fusion, list(recipe.members))]
    ):
        raise RecipeError(
            f"deploy={recipe.fusion.deploy} names no combination. Use auto or a name such as {votes[-1]}."
        )


def _require_plain_vote(recipe: Recipe) -> None:
    for key in ("two_stage", "fusion", "measurements", "balance"):
        if getattr(recipe, key):
            raise RecipeError(
                f"The data has several labels a cell, and the recipe {recipe.name} needs one class a cell because "
                f"of its {key}. Use quick or best as they come, or give each cell one class."
            )


def _require_every_stain(recipe: Recipe, dataset: Dataset, splits: list[Split]) -> None:
    for stain in {member.stain for member in members(recipe, dataset.classes, dataset.stains)} - {""}:
        has_it = np.array([item.stain == stain for item in dataset.items])
        if not all(has_it[split.train].any() for split in splits) or not any(has_it[s.test].any() for s in splits):
            raise DataError(
                f"The stain {stain} has too few images or patients to train and test a student of its own. "
                "Add data, or --set student_per_stain=false."
            )


def _require_same_teachers(recipe: Recipe, dataset: Dataset, jobs: dict[str, dict[str, str]], teacher: Run) -> None:
    names = [member.name for member in members(recipe, dataset.classes) if not member.is_student]
    for split, keys in jobs.items():
        if not {keys[name] for name in names} <= set(teacher.design.jobs.get(split, {}).values()):
            raise RecipeError(
                f"The teacher {recipe.teacher} was trained on other data or folds, so it has seen this run's test "
                "images, or with another training seed. Give the same data, --folds and seeds."
            )


def _crops(dataset: Dataset) -> Crops:
    some = dataset.subset(range(0, len(dataset.items), len(dataset.items) // _LOOKED_AT + 1))

    def head_lengths(crop: Image) -> float | None:
        head = find_head(crop)
        return max(crop.shape[:2]) / head.length if head else None

    def is_grey_head(crop: Image) -> bool:
        head = find_head_by_edges(crop) if is_grey(crop) else None
        return head is not None and max(crop.shape[:2]) <= HEAD_ALONE_LENGTHS * head.length

    seen = [
        found for found in some.map(lambda crop: (head_lengths(crop), is_grey_head(crop))) if isinstance(found, tuple)
    ]
    widths = [width for width, _ in seen if width]
    return Crops(
        round(float(np.median(widths)), 2) if widths else WHOLE_CELL_HEAD_LENGTHS,
        2 * sum(grey for _, grey in seen) > len(seen),
    )


def _settled(recipe: Recipe, dataset: Dataset, crops: Crops) -> Recipe:
    """Settle each `auto`. Where anything suggests that tails matter, the whole view is added, and is larger."""
    tails = crops.head_lengths >= WHOLE_CELL_HEAD_LENGTHS or any(map(taxonomy.may_depend_on_tail, dataset.classes))

    def settle(given: Network) -> Network:
        settings = given.for_grey_heads if crops.are_grey_heads and given.for_grey_heads else given
        chosen = {
            "view": "level" if crops.are_grey_heads else "both" if tails else "head",
            "whole_size": settings.size * 3 // 2 if tails else settings.size,
            "augment": "wide" if schedule.epochs(settings, len(dataset.items)) >= WIDE_FROM_EPOCHS else "stain",
        }
        update = {key: chosen[key] for key in chosen if getattr(settings, key) == "auto"}
        return settings.model_copy(update=update | {"for_grey_heads": None})

    settled = {name: settle(settings) for name, settings in recipe.members.items()}
    return recipe.model_copy(update={"members": settled, "student": recipe.student and settle(recipe.student)})
