"""Taking waiting photographs into a sample, each once, in memory that does not grow with their number."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spermorph.errors import ImageError
from spermorph.imaging import decode
from spermorph.inference.model import Model
from spermorph.lab.analysis.classify import CellInput, Classified, cell_input, classify
from spermorph.lab.analysis.finding import FINDER, Findings, search_photograph
from spermorph.lab.analysis.known_files import KnownFiles
from spermorph.lab.analysis.sources import is_named_after
from spermorph.lab.records import ChangeKind, SkipKind, SkippedFile, WaitingFile
from spermorph.lab.review import random_check
from spermorph.lab.sample import Sample
from spermorph.lab.store import cells, changes, fields, files, settings
from spermorph.lab.store.database import Connection
from spermorph.lab.store.fields import Fingerprint, NewField
from spermorph.parallel import batches, ordered_map

Task = tuple[WaitingFile, Path]
"""A waiting file, and where its content is now."""

_PREVIEW_SIDE = 1280
_PREVIEW_QUALITY = 75
_BATCH_BYTES = 500_000
_BATCHES_A_COMMIT = 4
_MOST_WORKERS = 4
"""Four photographs of 50 megapixels in hand at once take about a gigabyte."""


@dataclass
class _ReadFile:
    """A file that cannot be used has an `error`. One that the sample has already is not decoded, and has no `photo`."""

    waiting: WaitingFile
    file_hash: str = ""
    error: str = ""
    photo: NewField | None = None
    findings: Findings = field(default_factory=Findings)
    inputs: list[CellInput] = field(default_factory=list)
    classified: list[Classified] = field(default_factory=list)


class Intake:
    """One pass over waiting files. Its user holds the sample's analysis lock.

    Attributes:
        failures: Why each file of this pass could not be used, by its name.
    """

    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample, self.model = sample, model
        self.failures: dict[str, str] = {}
        with sample.reading() as db:
            self._known = KnownFiles(db)

    def take(self, tasks: Sequence[Task]) -> Iterator[int]:
        """Store the files a few at a time, and after each commit yield how many more are done."""
        workers = min(self.model.lanes, _MOST_WORKERS)
        read_batches = ordered_map(self._read_batch, _small_batches(tasks, self.model.batch), workers)
        for group in batches(read_batches, _BATCHES_A_COMMIT):
            read = [file for batch in group for file in batch]
            with self.sample.changing() as db:
                # A file that a person has meanwhile taken off the list is left out.
                notes = [self._store(db, file) for file in read if files.stop_waiting(db, file.waiting)]
                if any(notes):
                    changes.log(db, "", ChangeKind.ANALYSIS, "; ".join(filter(None, notes)))
                random_check.keep_up(db)
            for file in read:
                if file.waiting.upload:
                    (self.sample.path / file.waiting.upload).unlink(missing_ok=True)
            yield len(read)

    def _read_batch(self, tasks: list[Task]) -> list[_ReadFile]:
        batch = [self._read(waiting, path) for waiting, path in tasks]
        classified = iter(classify(self.model, [cell for file in batch for cell in file.inputs]))
        for file in batch:
            file.classified = [next(classified) for _ in file.inputs]
        return batch

    def _read(self, waiting: WaitingFile, path: Path) -> _ReadFile:
        file_hash = ""
        try:
            content = decode.read_bytes(path)
            file_hash = hashlib.sha256(content).hexdigest()
            if self._known.field_with(file_hash):
                return _ReadFile(waiting, file_hash)
            image = decode.decode(content)
        except ImageError as error:
            return _ReadFile(waiting, file_hash, str(error))
        findings = search_photograph(image, waiting.is_crop)
        photo = NewField(
            width=image.shape[1],
            height=image.shape[0],
            fingerprint=Fingerprint(file_hash, decode.pixel_hash(image), findings.signature),
            preview=decode.encode(decode.shrunk(image, _PREVIEW_SIDE), quality=_PREVIEW_QUALITY),
            original=content,
        )
        inputs = [
            cell_input(self.model, image, waiting.is_crop, cell.head, cell.measurements) for cell in findings.cells
        ]
        return _ReadFile(waiting, file_hash, "", photo, findings, inputs)

    def _store(self, db: Connection, file: _ReadFile) -> str:
        """Store one file, and say for the record what changed, if anything did."""
        if file.error:
            self.failures[file.waiting.name] = file.error
            listed = self._known.skip(
                db, SkippedFile(file.waiting.name, SkipKind.UNREADABLE, file.error), file.file_hash
            )
            return f"could not read {listed}" if listed else ""
        twin = self._known.twin_of(file.photo.fingerprint) if file.photo else self._known.field_with(file.file_hash)
        if twin:
            return self._store_repeat(db, file, twin)
        assert file.photo
        name = self._known.claim_field_name(db, file.waiting.name)
        key = fields.add_field(db, name, file.photo, file.waiting.um_per_pixel or settings.scale(db))
        search = fields.add_search(db, key, file.waiting.is_crop, FINDER, file.findings.problem)
        fields.use_searches(db, {key: search})
        for cell, classified in zip(file.findings.cells, file.classified, strict=True):
            classified.store(db, cells.add_cell(db, search, cell))
        self._known.remember(key, file.photo.fingerprint)
        return f"added {name}"

    def _store_repeat(self, db: Connection, file: _ReadFile, twin: int) -> str:
        kept, name, scale = fields.field(db, twin), file.waiting.name, file.waiting.um_per_pixel
        is_same_file = self._known.field_with(file.file_hash) == twin
        notes = []
        if is_same_file and is_named_after(kept.name, name):
            self._known.skip(db, SkippedFile(name, SkipKind.GIVEN_AGAIN, "given again"), file.file_hash, twin)
            files.stop_waiting_for_unknown(db)
        else:
            repeat = SkippedFile(name, SkipKind.REPEAT, f"the same field as {kept.name}")
            if listed := self._known.skip(db, repeat, file.file_hash, twin):
                notes.append(f"{listed} repeats {kept.name}")
        # A resized copy has another scale than the field that was kept.
        if is_same_file and scale not in (None, kept.um_per_pixel):
            fields.set_scale(db, [twin], scale)
            notes.append(f"{kept.name} set to {scale:g} µm a pixel")
        return "; ".join(notes)


def _small_batches(tasks: Iterable[Task], most: int) -> Iterator[list[Task]]:
    """Crops go to the network many at a time, and large photographs go to the cores one by one."""
    batch: list[Task] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += max(task[0].size, _BATCH_BYTES // most)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
