"""Accepting photographs: the checks that refuse a request whole, and the list of files that then wait.

A sample is unfinished for as long as a file waits, and each file leaves the list in the transaction that stores it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from spermorph.errors import ImageError
from spermorph.files import require_vacant
from spermorph.imaging import decode
from spermorph.inference.model import Model
from spermorph.lab.analysis.finding import search_photograph
from spermorph.lab.analysis.models import stored_model
from spermorph.lab.analysis.scale import require_plausible, rescale
from spermorph.lab.analysis.sources import Source
from spermorph.lab.details import name_key
from spermorph.lab.records import ChangeKind, WaitingFile
from spermorph.lab.review.locking import require_open
from spermorph.lab.sample import Sample, is_sample, open_sample
from spermorph.lab.store import changes, fields, files, migrations, settings
from spermorph.lab.store.database import DATABASE, Connection
from spermorph.parallel import ordered_map

_FIELDS_TRIED, _CROPS_TRIED = 4, 24
"""The scale is checked on this many photographs, from end to end of those given."""


@dataclass(frozen=True)
class Batch:
    """Photographs that are given together. With no `um_per_pixel`, they take the sample's scale."""

    sources: Sequence[Source]
    is_crop: bool
    um_per_pixel: float | None


def check_request(folder: Path, batch: Batch) -> None:
    """Refuse photographs for a locked sample, for a folder that holds other things, or at an absurd scale."""
    scale = batch.um_per_pixel
    if is_sample(folder):
        with open_sample(folder).reading() as db:
            require_open(db)
            scale = scale or settings.scale(db)
    elif not (folder / DATABASE).exists():
        require_vacant(folder)
    if scale:
        require_plausible(scale, _some_head_lengths(batch))


def accept(folder: Path, batch: Batch, model: Model, are_uploads: bool = False, name: str = "") -> list[WaitingFile]:
    """Put the files on the sample's waiting list. If the folder holds no sample yet, make one with this model.

    Uploads already lie within the sample's folder, so their analysis can resume after a restart. A file named in a
    terminal is taken only if it is given again, since another smear's photograph may by then have its path.
    """
    sample = Sample(folder)
    with sample.writing() as db:
        if not migrations.stored_format(db, folder):
            _create(db, folder, model, name)
        require_open(db)
        if batch.um_per_pixel:
            unscaled = [key for key, field in fields.all_fields(db).items() if not field.um_per_pixel]
            rescale(db, set(unscaled), batch.um_per_pixel)
        given = {_likeness(source.name, source.size) for source in batch.sources}
        for earlier in files.waiting(db):
            if not earlier.upload and _likeness(earlier.name, earlier.size) in given:
                files.stop_waiting(db, earlier)
        if not fields.all_fields(db):
            files.stop_waiting_for_unknown(db)
        return [
            files.add_waiting(
                db,
                source.name,
                source.size,
                source.path.relative_to(folder).as_posix() if are_uploads else "",
                batch.is_crop,
                batch.um_per_pixel,
            )
            for source in batch.sources
        ]


def _create(db: Connection, folder: Path, model: Model, name: str) -> None:
    migrations.migrate(db, folder)
    if name:
        settings.set_identity(db, replace(settings.identity(db), name=name))
    settings.set_model(db, stored_model(model, folder))
    changes.log(db, "", ChangeKind.MODEL, model.manifest.identity)


def _likeness(name: str, size: int) -> tuple[str, int]:
    """What a waiting file is recognised by when it is given again. Its folders depend on what else is given."""
    return name_key(name.rpartition("/")[2]), size


def _some_head_lengths(batch: Batch) -> list[float]:
    def head_lengths(source: Source) -> list[float]:
        with suppress(ImageError):
            found = search_photograph(decode.read(source.path), batch.is_crop)
            return [cell.head.length for cell in found.cells if not cell.set_aside]
        return []

    step = max(1, len(batch.sources) // (_CROPS_TRIED if batch.is_crop else _FIELDS_TRIED))
    return [length for lengths in ordered_map(head_lengths, batch.sources[::step], 2) for length in lengths]
