"""`sample`: putting a sample right. Each repair is recorded, and keeps the reviews that still apply."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spermorph.errors import ConflictError, SampleError
from spermorph.files import PathLike
from spermorph.inference.model import Model, load_model
from spermorph.lab import signing
from spermorph.lab.analysis import reanalysis
from spermorph.lab.analysis.analyze import analysis_lock, model_of
from spermorph.lab.analysis.models import stored_model, use_model
from spermorph.lab.analysis.scale import require_plausible_in, rescale
from spermorph.lab.details import DETAILS, MAX_DETAIL, MODELS_FOLDER, checked_detail, name_key, require_allowed_name
from spermorph.lab.records import ChangeKind, Field
from spermorph.lab.report_files import Written, take_sheet_edits, write_files
from spermorph.lab.review import random_check
from spermorph.lab.review.locking import checked_line, checked_name, checked_reason, lock_reason, require_open
from spermorph.lab.review.sheet_edits import as_flag
from spermorph.lab.sample import Sample, open_sample
from spermorph.lab.store import changes, fields, files, folders, settings
from spermorph.lab.store.database import Connection
from spermorph.segmentation.finder import load_finder
from spermorph.segmentation.scale import parse_scale

SETTINGS = ("name", "um_per_pixel", "model", "crops", *DETAILS)
UNFINISHED = "unfinished"
"""Removing this name leaves out every file that still waits for analysis."""


@dataclass(frozen=True)
class Repair:
    """What is asked of a sample. `set` has keys of `SETTINGS`, and `remove` and `restore` have names of files.

    With `revision`, it is refused if the sample was repaired after that revision.
    """

    set: Mapping[str, Any] = field(default_factory=dict)
    remove: tuple[str, ...] = ()
    restore: tuple[str, ...] = ()
    reopen: bool = False
    void: bool = False
    reason: str = ""
    who: str = ""
    revision: int | None = None

    @property
    def changes_contents(self) -> bool:
        return bool(self.set or self.remove or self.restore)


def sample(
    sample: PathLike | Sample,
    set: Mapping[str, Any] | None = None,
    remove: str | Iterable[str] = (),
    restore: str | Iterable[str] = (),
    reopen: bool = False,
    void: bool = False,
    reason: str = "",
    who: str = "",
) -> dict[str, Any]:
    """Repair a sample, wholly or not at all, and write its report anew. Returns the content of report.json.

    Args:
        sample: The sample's folder, or what `open_sample` gave.
        set: New values for `name`, `um_per_pixel`, `model`, `crops`, or a detail such as `patient_id`. An empty value
            clears the scale or a detail.
        remove: Photographs to take out, by their names in cells.csv. A file that was skipped can be named too, and
            `unfinished` leaves out the files that still wait for analysis.
        restore: Removed photographs to bring back, with their reviews.
        reopen: Unlock a signed or void sample first. This needs `who` and `reason`.
        void: Withdraw the sample's result, and lock it. This needs `who` and `reason`.
        reason: Why, for the record of changes and for a corrected report.
        who: The person's name.
    """

    def listed(names: str | Iterable[str]) -> tuple[str, ...]:
        return (names,) if isinstance(names, str) else tuple(names)

    asked = Repair(set or {}, listed(remove), listed(restore), reopen, void, reason, who)
    return repair(open_sample(sample), asked).values


def repair(sample: Sample, asked: Repair) -> Written:
    asked = replace(asked, who=checked_name(asked.who), reason=checked_reason(asked.reason))
    if unknown := [key for key in asked.set if key not in SETTINGS]:
        raise SampleError(f"{unknown[0]!r} cannot be set. Use one of: {', '.join(SETTINGS)}.")
    with sample.reading() as db:
        if asked.changes_contents and not asked.reopen:
            require_open(db)
        is_open = not lock_reason(db)
    # Typed edits go in first, since the cells that they name may be about to leave the sample.
    if is_open and (asked.remove or "crops" in asked.set):
        take_sheet_edits(sample)
    with analysis_lock(sample.path) if {"model", "crops"} & set(asked.set) else nullcontext():
        prepared = _prepare(sample, asked)
        with sample.writing() as db:
            _apply(db, sample.path, asked, prepared)
    return write_files(sample)


@dataclass(frozen=True)
class _Prepared:
    """The slow part of a repair, which is done beforehand so that reviewers are not kept waiting."""

    model: Model | None = None
    searches: dict[int, int] | None = None


def _prepare(sample: Sample, asked: Repair) -> _Prepared:
    if "model" not in asked.set and "crops" not in asked.set:
        return _Prepared()
    model = _named_model(asked.set["model"], sample.path) if "model" in asked.set else model_of(sample)
    searches = None
    if "crops" in asked.set:
        searches = reanalysis.prepare_searches(sample, as_flag(str(asked.set["crops"])), load_finder())
    reanalysis.prepare_predictions(sample, model, searches)
    return _Prepared(model, searches)


def _named_model(model: PathLike | Model, folder: Path) -> Model:
    """Besides what `load_model` takes, a name may be that of a model in the folder beside the sample."""
    if isinstance(model, str) and not Path(model).exists():
        for own in (folder.resolve().parent / MODELS_FOLDER).glob("*/"):
            if name_key(own.name) == name_key(model):
                return load_model(own)
    return load_model(model)


def _apply(db: Connection, folder: Path, asked: Repair, prepared: _Prepared) -> None:
    before = changes.revision(db)

    def log(detail: str) -> int:
        return changes.log(db, asked.who, ChangeKind.REPAIR, detail, asked.reason)

    if asked.revision is not None:
        _require_no_repair_since(db, asked.revision)
    if asked.reopen:
        signing.reopen(db, asked.who, asked.reason)
    if asked.changes_contents:
        require_open(db)
    for name in asked.remove:
        _remove(db, name, log(f"removed {name}"))
    for name in asked.restore:
        fields.set_removed(db, _removed_field(db, name).id, None)
        log(f"restored {name}")
    if prepared.model:
        use_model(db, stored_model(prepared.model, folder), asked.who, asked.reason)
    if prepared.searches is not None and prepared.searches != fields.searches(db):
        kind = "one cell" if as_flag(str(asked.set["crops"])) else "a whole field"
        reanalysis.switch_searches(db, prepared.searches, log(f"each image is {kind}"))
    if "um_per_pixel" in asked.set:
        rescale(db, fields.all_fields(db), parse_scale(asked.set["um_per_pixel"]), asked.who, asked.reason)
    if prepared.searches:
        require_plausible_in(db, prepared.searches)
    if "name" in asked.set and (renamed := _rename(db, folder, str(asked.set["name"]).strip())):
        log(renamed)
    if described := _set_details(db, {key: value for key, value in asked.set.items() if key in DETAILS}):
        log(described)
    if asked.changes_contents:
        random_check.keep_up(db)
    if asked.void:
        signing.void(db, asked.who, asked.reason)
    if asked.reason and changes.revision(db) == before:
        require_open(db)
        log("a remark")


def _require_no_repair_since(db: Connection, revision: int) -> None:
    for change in changes.history(db, after=revision):
        if change.kind in (ChangeKind.REPAIR, ChangeKind.MODEL):
            raise ConflictError(
                f"{change.who or 'Someone'} has changed this sample meanwhile ({change.kind}: {change.detail}). "
                "Your change was not saved. Look at it again."
            )


def _is_called(stored_name: str, name: str) -> bool:
    """cells.csv puts an apostrophe before a name that a spreadsheet would run, and that spelling counts too."""
    return name_key(name) in (name_key(stored_name), name_key(f"'{stored_name}"))


def _remove(db: Connection, name: str, change: int) -> None:
    photographs = [field for field in fields.fields(db).values() if _is_called(field.name, name)]
    waiting = [file for file in files.waiting(db) if name == UNFINISHED or _is_called(file.name, name)]
    skipped = [file for file in files.skipped(db) if _is_called(file.name, name)]
    if waiting:
        for file in waiting:
            files.stop_waiting(db, file)
    elif photographs:
        fields.set_removed(db, photographs[0].id, change)
    elif skipped:
        files.forget_skipped(db, skipped[0].name)
    else:
        raise SampleError(
            f"The sample has no photograph {name!r}. Give its name as the column field of cells.csv has it."
        )


def _removed_field(db: Connection, name: str) -> Field:
    removed = [field for field in fields.all_fields(db).values() if field.removed]
    for photograph in removed:
        if _is_called(photograph.name, name):
            return photograph
    names = ", ".join(photograph.name for photograph in removed) or "none"
    raise SampleError(f"No photograph {name!r} was removed. Those removed are: {names}.")


def _rename(db: Connection, folder: Path, name: str) -> str:
    """Give the sample another name, and say so for the record. A copy becomes a sample in its own right."""
    identity = settings.identity(db)
    is_copy = folders.copy_of(folder, identity) is not None
    if name == identity.name and not is_copy:
        return ""
    require_allowed_name(name)
    for other, theirs in folders.neighbours(folder).items():
        if name_key(theirs.name) == name_key(name):
            raise SampleError(f"The sample in the folder {other.name} is already called {theirs.name}.")
    if is_copy:
        settings.set_identity(db, replace(identity, name=name, uid=str(uuid.uuid4())))
        return f"renamed from {identity.name} to {name}, and so parted from the sample that it was copied from"
    settings.set_identity(db, replace(identity, name=name))
    return f"renamed from {identity.name} to {name}"


def _set_details(db: Connection, given: Mapping[str, Any]) -> str:
    """Store the details that differ, and describe them for the record."""
    stored = settings.details(db)
    texts = {key: checked_line("" if value is None else str(value), key, MAX_DETAIL) for key, value in given.items()}
    checked = {key: checked_detail(key, text) for key, text in texts.items()}
    changed = {key: text for key, text in checked.items() if text != stored.get(key, "")}
    settings.set_details(db, changed)
    return "; ".join(f"{key} from {stored.get(key, '')!r} to {text!r}" for key, text in changed.items())
