"""The run folder: frozen data and folds, each job's outputs, and the combinations that follow from them."""

import os
import shutil
from dataclasses import asdict, astuple, dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from spermorph import __version__
from spermorph.data.dataset import Dataset
from spermorph.data.folds import FINAL, Rows, Split
from spermorph.data.items import Item, Vote
from spermorph.ensemble import methods
from spermorph.ensemble.calibration import Arrays
from spermorph.ensemble.classifiers import MEASUREMENT_FOREST, FeatureClassifier
from spermorph.ensemble.combination import Ask, Combination, Decision, decide
from spermorph.ensemble.fusion import fusion_classifiers
from spermorph.errors import RunError
from spermorph.files import PathLike, as_path, atomic_folder, file_names, read_arrays, read_json, value_hash, write_json
from spermorph.imaging.views import View
from spermorph.labels import Floats, Indices, LabelScheme, SeveralLabels
from spermorph.recipes.members import FINDER, MEASUREMENTS, STUDENT, Member, members, role_name
from spermorph.recipes.schema import Recipe

FORMAT = 2
RECORD = "run.json"


@dataclass(frozen=True)
class Design:
    """Everything that a run fixes before it trains. `jobs` maps split and member to the job's key."""

    recipe: Recipe
    seed: int
    dataset: Dataset
    hashes: tuple[str, ...]
    groups: Rows
    splits: tuple[Split, ...]
    jobs: dict[str, dict[str, str]]
    unreadable: dict[str, str]
    head_lengths: float
    """How many head lengths wide the median crop is."""
    training_seed: int
    """Fixes the networks' draws. `seed` fixes the folds, and these too unless the user parts them."""
    sources: dict[str, str]
    """The hash of each file of weights and each backbone of the user's, by its name in the recipe."""

    def folds_hash(self) -> str:
        """Equal for runs that score the same images, with the same labels, in the same folds."""
        cells = [(digest, item.label) for digest, item in zip(self.hashes, self.dataset.items, strict=True)]
        return value_hash({split.name: sorted(cells[row] for row in split.test) for split in self.splits})

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "spermorph": __version__,
            "recipe": self.recipe.model_dump(),
            "seed": self.seed,
            "training_seed": self.training_seed,
            "sources": self.sources,
            "several_labels": asdict(self.dataset.several_labels) if self.dataset.several_labels else None,
            "source": str(self.dataset.source),
            "notes": self.dataset.notes,
            "unreadable": self.unreadable,
            "head_lengths": self.head_lengths,
            "jobs": self.jobs,
            "items": [astuple(item) for item in self.dataset.items],
            "hashes": self.hashes,
            "groups": self.groups.tolist(),
            "splits": [{key: np.asarray(value).tolist() for key, value in asdict(s).items()} for s in self.splits],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Format 1 has no `several_labels`, `training_seed` or `sources`, and its items end before their votes."""
        items = tuple(
            replace(item := Item(*row), votes=tuple(Vote(*vote) for vote in item.votes)) for row in stored["items"]
        )
        labels = stored.get("several_labels")
        several = SeveralLabels(tuple(labels["classes"]), labels["unlabelled"]) if labels else None
        return cls(
            Recipe.model_validate(stored["recipe"]),
            stored["seed"],
            Dataset(Path(stored["source"]), items, tuple(stored["notes"]), several),
            tuple(stored["hashes"]),
            np.array(stored["groups"], np.intp),
            tuple(
                Split(s["name"], *(np.array(s[part], np.intp) for part in ("train", "tune", "test")))
                for s in stored["splits"]
            ),
            stored["jobs"],
            stored["unreadable"],
            stored["head_lengths"],
            stored.get("training_seed", stored["seed"]),
            stored.get("sources", {}),
        )


class Run:
    """A job's or a step's folder or file appears only when it is whole, so whatever exists is finished."""

    def __init__(self, path: Path, design: Design) -> None:
        self.path, self.design = path, design
        self.recipe, self.dataset, self.classes = design.recipe, design.dataset, design.dataset.classes
        self.scheme = design.dataset.scheme
        self.labels = self.scheme.encode(item.label for item in self.dataset.items)
        self.views = path / "views"
        self.model = path / "model"
        self.steps = path / "splits"
        self.measurements = path / "measurements.npz"
        self._offered: dict[str, dict[str, Combination]] = {}

    @classmethod
    def open(cls, path: PathLike) -> Self:
        record = as_path(path, "run") / RECORD
        if not record.is_file():
            raise RunError(f"{path} is not a run: it has no {RECORD}. Give the folder that train's --out named.")
        try:
            stored = read_json(record)
            if stored["format"] > FORMAT:
                raise RunError(f"{path} has run format {stored['format']}, newer than {FORMAT}. Upgrade spermorph.")
            return cls(Path(path), Design.from_json(stored))
        except (ValueError, KeyError, TypeError):
            raise RunError(f"{record} is damaged. Restore it, or train into a new folder beside this one.") from None

    def save(self) -> None:
        write_json(self.path / RECORD, self.design.to_json())

    @cached_property
    def members(self) -> dict[str, Member]:
        return {member.name: member for member in members(self.recipe, self.classes, self.dataset.stains)}

    @property
    def wanted_views(self) -> set[View]:
        return {view for member in self.members.values() for view in member.settings.views}

    @cached_property
    def classifiers(self) -> dict[str, FeatureClassifier]:
        if self.recipe.measurements:
            return {MEASUREMENTS: MEASUREMENT_FOREST}
        fusion = self.recipe.fusion
        return {c.name: c for c in fusion_classifiers(fusion, list(self.recipe.members))} if fusion else {}

    def shown_to(self, member: Member, rows: Rows) -> tuple[LabelScheme, Rows, Indices]:
        """A member's own label scheme, those of the rows that it is shown, and their true answers in that scheme."""
        rows = self._of_stain(rows, member.stain)
        groups = [[self.classes.index(name) for name in group] for group in member.groups]
        scheme, known, answers = self.scheme.grouped(groups, self.labels[rows])
        return scheme, rows[known], answers

    def _of_stain(self, rows: Rows, stain: str) -> Rows:
        return rows[np.array([self.dataset.items[row].stain == stain for row in rows], bool)] if stain else rows

    @cached_property
    def by_stain(self) -> dict[str, "Run"]:
        """For each stain with a student of its own, the run as if it had only that stain's images and that student.

        It is calibrated, scored and exported as any run is. It is never saved.
        """
        runs = {}
        stains = [member.stain for member in self.members.values() if member.stain]
        for stain, folder in zip(stains, file_names(stains), strict=True):
            splits = tuple(
                Split(split.name, *(self._of_stain(rows, stain) for rows in (split.train, split.tune, split.test)))
                for split in self.design.splits
            )
            jobs = {name: keys | {STUDENT: keys[role_name(STUDENT, stain)]} for name, keys in self.design.jobs.items()}
            recipe = self.recipe.model_copy(update={"student_per_stain": False, "name": f"{self.recipe.name}-{stain}"})
            run = runs[stain] = Run(self.path, replace(self.design, recipe=recipe, splits=splits, jobs=jobs))
            run.steps, run.model = self.steps / "stains" / folder, self.path / "stain-models" / folder
        return runs

    @property
    def folds(self) -> list[Split]:
        return [split for split in self.design.splits if split.name != FINAL]

    def split(self, name: str | None = None) -> Split:
        """A split by name, or the one whose fit is deployed."""
        named = {split.name: split for split in self.design.splits}
        if name is not None and name not in named:
            raise RunError(f"{self.path} has no fold {name}. It has: {', '.join(named)}.")
        return self.design.splits[-1] if name is None else named[name]

    def job(self, split: Split, member: str) -> Path:
        return self.path / "jobs" / self.design.jobs[split.name][member]

    def step(self, split: Split, name: str) -> Path:
        """Where a step that follows a split's networks, such as the feature classifiers, keeps its arrays."""
        return self.steps / split.name / f"{name}.npz"

    def adopt_jobs(self, others: list[Path]) -> None:
        """Take finished jobs with the same keys from other runs. Hard links cost no space."""
        wanted = {key for keys in self.design.jobs.values() for key in keys.values()}
        found = {
            key: job
            for other in others
            for key in wanted
            if os.path.isdir(job := other / "jobs" / key) and not (self.path / "jobs" / key).exists()
        }
        for key, job in found.items():
            with atomic_folder(self.path / "jobs" / key) as folder:
                for file in job.iterdir():
                    try:
                        os.link(file, folder / file.name)
                    except OSError:
                        shutil.copyfile(file, folder / file.name)

    def finished(self, path: Path) -> Path:
        """A job's or step's path, which must exist."""
        if not path.exists():
            raise RunError(f"{self.path} is not finished. Run its train command again to resume it.")
        return path

    def record(self, split: Split, member: str) -> Any:
        return read_json(self.finished(self.job(split, member) / "job.json"))

    def output(self, split: Split, member: str, name: str = "logits") -> Floats:
        """A member's `logits` or `features` for every image."""
        return np.load(self.finished(self.job(split, member) / f"{name}.npy"))  # type: ignore[no-any-return]

    def features(self, split: Split, source: str) -> Floats:
        """Every image's features, from a member or from the finder."""
        if source == FINDER and self.recipe.measurements:
            return read_arrays(self.finished(self.measurements))["values"]
        return self.output(split, source, "features")

    def arrays(self, split: Split, step: str) -> Arrays:
        return read_arrays(self.finished(self.step(split, step)))

    def ask(self, split: Split) -> Ask:
        """Answers a combination from the split's stored outputs."""
        classifiers = cache(lambda: self.arrays(split, "classifiers"))
        logits = cache(lambda name: self.output(split, name) if name in self.members else classifiers()[name])
        return lambda name, rows: logits(name)[rows]

    def tuner(self, split: Split) -> methods.Tuner:
        counts = self.scheme.indicators(self.labels[split.train]).sum(axis=0).astype(np.intp)
        # The fusion paper's equation 12 sums raw probabilities. An SVM has only margins, so it is always scaled.
        raw = [*self.members, *(name for name, one in self.classifiers.items() if one.kind != "svm")]
        uncalibrated = raw if self.recipe.protocol == "paper" else ()
        return methods.Tuner(self.ask(split), self.scheme, counts, split.tune, self.labels[split.tune], uncalibrated)

    def decide(self, split: Split, combination: Combination, rows: Rows) -> Decision:
        return decide(combination, self.scheme, self.ask(split), rows)

    def offered(self, split: Split) -> dict[str, Combination]:
        if split.name not in self._offered:
            self._offered[split.name] = methods.offered(self.recipe, self.tuner(split))
        return self._offered[split.name]

    def choice(self, split: Split) -> str:
        """The name of the members' combination on a split.

        A fold chooses on its own tuning part alone, because the other folds' tuning parts hold its test images.
        The final split has no test part, so it chooses on all of them.
        """
        if named := methods.fixed_choice(self.recipe):
            return named
        judges = [(self.tuner(s), self.offered(s)) for s in (self.design.splits if split.name == FINAL else [split])]
        merits = {name: np.sum([t.merit(found[name]) for t, found in judges], axis=0) for name in self.offered(split)}
        return max(merits, key=lambda name: tuple(merits[name]))

    def teachers(self, split: Split) -> Combination:
        """The members' combination on a split, which is what its students learn from."""
        return self.offered(split)[self.choice(split)]

    def behind(self, combination: Combination) -> tuple[list[FeatureClassifier], list[Member]]:
        """The feature classifiers and the networks that a combination needs."""
        classifiers = [self.classifiers[voter] for voter in combination.voters if voter not in self.members]
        needed = {*combination.voters, *(member for classifier in classifiers for member in classifier.members)}
        return classifiers, [member for member in self.members.values() if member.name in needed]

    def deployed(self, split: Split) -> tuple[str, Combination]:
        """What the recipe answers with on a split: its student if it has one."""
        if self.recipe.student:
            return STUDENT, methods.student(self.recipe, self.tuner(split))
        return self.choice(split), self.teachers(split)
