"""Taking waiting photographs into a sample, each once, in memory that does not grow with their number."""

from collections.abc import Iterator, Sequence

from spermorph.inference.model import Model
from spermorph.lab.analysis.finding import store_search
from spermorph.lab.analysis.known_files import KnownFiles
from spermorph.lab.analysis.reading import Analysed, Read, Reader, Task
from spermorph.lab.analysis.repeats import Repeats
from spermorph.lab.analysis.sources import is_named_after
from spermorph.lab.records import ChangeKind, SkipKind, SkippedFile
from spermorph.lab.review import random_check
from spermorph.lab.sample import Sample
from spermorph.lab.store import changes, fields, files, settings
from spermorph.lab.store.database import Connection
from spermorph.parallel import batches
from spermorph.segmentation.finder import Finder
from spermorph.segmentation.scale import is_plausible

_BATCHES_A_COMMIT = 4


class Intake:
    """One pass over waiting files. Its user holds the sample's analysis lock.

    Attributes:
        failures: Why each file of this pass could not be used, by its name.
    """

    def __init__(self, sample: Sample, model: Model, finder: Finder) -> None:
        self.sample = sample
        self.failures: dict[str, str] = {}
        with sample.reading() as db:
            self._known, self._repeats = KnownFiles(db), Repeats(db)
            self._reader = Reader(model, finder, settings.head_length(db), self._known)

    def take(self, tasks: Sequence[Task]) -> Iterator[int]:
        """Store the files a few at a time, and after each commit yield how many more are done."""
        for group in batches(self._reader.read(tasks), _BATCHES_A_COMMIT):
            reads = [read for batch in group for read in batch]
            done = [read.waiting for read in reads if read.ends_its_file]
            with self.sample.changing() as db:
                # A file that a person has meanwhile taken off the list is left out.
                notes = [self._store(db, read) for read in reads if files.is_waiting(db, read.waiting)]
                for waiting in done:
                    files.stop_waiting(db, waiting)
                if any(notes):
                    changes.log(db, "", ChangeKind.ANALYSIS, "; ".join(filter(None, notes)))
                random_check.keep_up(db)
            for waiting in done:
                if waiting.upload:
                    (self.sample.path / waiting.upload).unlink(missing_ok=True)
            yield len(done)

    def _store(self, db: Connection, read: Read) -> str:
        """Store one photograph, and say for the record what changed, if anything did."""
        if read.error:
            self.failures[read.name] = read.error
            listed = self._known.skip(db, SkippedFile(read.name, SkipKind.UNREADABLE, read.error), read.file_hash)
            return f"could not read {listed}" if listed else ""
        twin, new = self._known.field_with(read.file_hash) or self._known.field_with(read.pixel_hash), read.analysed
        if new and not twin:
            twin = self._repeats.original_of(db, new.size, new.search, new.preview)
        if twin:
            return self._store_repeat(db, read, twin)
        return self._store_field(db, read, new) if new else ""

    def _store_field(self, db: Connection, read: Read, new: Analysed) -> str:
        name = self._known.claim_field_name(db, read.name)
        photo = fields.NewField(name, *new.size, read.file_hash, read.pixel_hash, new.preview_file, new.original_file)
        key = fields.add_field(db, photo, _scale_of(db, read, new))
        search, cells = store_search(db, key, new.search)
        fields.use_searches(db, {key: search})
        for cell, classified in zip(cells, new.classified, strict=True):
            classified.store(db, cell)
        self._repeats.link(db, key, new.size, new.search, cells, new.preview)
        self._known.remember(key, read.file_hash, read.pixel_hash)
        return f"added {name}"

    def _store_repeat(self, db: Connection, read: Read, twin: int) -> str:
        kept, scale = fields.field(db, twin), read.waiting.um_per_pixel
        is_same_file = self._known.field_with(read.file_hash) == twin
        notes = []
        if is_same_file and is_named_after(kept.name, read.name):
            self._known.skip(db, SkippedFile(read.name, SkipKind.GIVEN_AGAIN, "given again"), read.file_hash, twin)
        else:
            repeat = SkippedFile(read.name, SkipKind.REPEAT, f"the same field as {kept.name}")
            if listed := self._known.skip(db, repeat, read.file_hash, twin):
                notes.append(f"{listed} repeats {kept.name}")
        # A resized copy has another scale than the field that was kept.
        if is_same_file and scale not in (None, kept.um_per_pixel):
            fields.set_scale(db, [twin], scale)
            notes.append(f"{kept.name} set to {scale:g} µm a pixel")
        return "; ".join(notes)


def _scale_of(db: Connection, read: Read, new: Analysed) -> float | None:
    """The scale that was given, else the one that the microscope recorded in the file, else the sample's."""
    if read.waiting.um_per_pixel:
        return read.waiting.um_per_pixel
    if new.recorded_scale and is_plausible(new.recorded_scale, new.search.head_lengths):
        if not settings.scale(db):
            settings.set_scale(db, new.recorded_scale)
        return new.recorded_scale
    return settings.scale(db)
