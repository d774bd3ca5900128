"""The run folder: frozen data and folds, each job's outputs, and the combinations that follow from them."""

import os
import shutil
from dataclasses import asdict, astuple, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from spermorph import __version__
from spermorph.data.dataset import Dataset
from spermorph.data.folds import FINAL, Rows, Split
from spermorph.data.items import Item
from spermorph.ensemble import methods
from spermorph.ensemble.calibration import Arrays, Floats
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.ensemble.combination import Ask, Combination
from spermorph.ensemble.fusion import fusion_classifiers
from spermorph.errors import RunError
from spermorph.files import PathLike, atomic_folder, read_arrays, read_json, value_hash, write_json
from spermorph.imaging.views import View
from spermorph.recipes.members import STUDENT, Member, members
from spermorph.recipes.schema import Recipe

FORMAT = 1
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
        return cls(
            Recipe.model_validate(stored["recipe"]),
            stored["seed"],
            Dataset(Path(stored["source"]), tuple(Item(*row) for row in stored["items"]), tuple(stored["notes"])),
            tuple(stored["hashes"]),
            np.array(stored["groups"], np.intp),
            tuple(
                Split(s["name"], *(np.array(s[part], np.intp) for part in ("train", "tune", "test")))
                for s in stored["splits"]
            ),
            stored["jobs"],
            stored["unreadable"],
            stored["head_lengths"],
        )


class Run:
    """A job's or a step's folder or file appears only when it is whole, so whatever exists is finished."""

    def __init__(self, path: Path, design: Design) -> None:
        self.path, self.design = path, design
        self.recipe, self.dataset, self.classes = design.recipe, design.dataset, design.dataset.classes
        self.labels: Rows = np.array([self.classes.index(item.label) for item in self.dataset.items], np.intp)
        self.views = path / "views"
        self.model = path / "model"
        self._offered: dict[str, dict[str, Combination]] = {}

    @classmethod
    def open(cls, path: PathLike) -> Self:
        record = Path(path) / RECORD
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
        return {member.name: member for member in members(self.recipe, self.classes)}

    @property
    def wanted_views(self) -> set[View]:
        return {view for member in self.members.values() for view in member.settings.views}

    @cached_property
    def classifiers(self) -> dict[str, FeatureClassifier]:
        fusion = self.recipe.fusion
        return {c.name: c for c in fusion_classifiers(fusion, list(self.recipe.members))} if fusion else {}

    def outputs_of(self, member: Member) -> Rows:
        """Each image's true output of a member, or -1 where its class is none of the member's."""
        output = {name: index for index, group in enumerate(member.groups) for name in group}
        return np.array([output.get(name, -1) for name in self.classes], np.intp)[self.labels]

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
        return self.path / "splits" / split.name / f"{name}.npz"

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

    def arrays(self, split: Split, step: str) -> Arrays:
        return read_arrays(self.finished(self.step(split, step)))

    def ask(self, split: Split) -> Ask:
        """Answers a combination from the split's stored outputs."""
        classifiers = cache(lambda: self.arrays(split, "classifiers"))
        logits = cache(lambda name: self.output(split, name) if name in self.members else classifiers()[name])
        return lambda name, rows: logits(name)[rows]

    def tuner(self, split: Split) -> methods.Tuner:
        counts = np.bincount(self.labels[split.train], minlength=len(self.classes))
        return methods.Tuner(self.ask(split), self.classes, counts, split.tune, self.labels[split.tune])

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

    def deployed(self, split: Split) -> tuple[str, Combination]:
        """What the recipe answers with on a split: its student if it has one."""
        if self.recipe.student:
            return STUDENT, methods.student(self.recipe, self.tuner(split))
        name = self.choice(split)
        return name, self.offered(split)[name]
