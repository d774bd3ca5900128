"""`analyze`: from photographs of a smear to a sample and its report."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from spermorph.errors import ModelError, SampleError
from spermorph.files import PathLike, locked, require_vacant
from spermorph.imaging import search
from spermorph.inference.model import BUNDLED, Model, load_model
from spermorph.lab import store
from spermorph.lab.intake import Intake, Source, distinct_names
from spermorph.lab.reading import ask, question, store_answer
from spermorph.lab.records import Answer
from spermorph.lab.report import report
from spermorph.lab.sample import Sample, is_sample
from spermorph.lab.sheet import take_edits
from spermorph.parallel import ordered_map

SCALES = (0.005, 2.0)
"""The µm a pixel that are taken. Beyond them a head is under 3 or over 800 pixels long."""

Progress = Callable[[int, int], None]


def analyze(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    model: PathLike | Model | None = None,
    crops: bool = False,
    um_per_pixel: float | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Find, measure and classify the cells, and write the report. Returns the content of report.json.

    On an existing sample it adds the fields that are new and keeps every correction. With no `model`, that sample
    keeps the one that it has. `progress` hears how many files are done, and of how many.
    """
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    search.require_images(given)
    return analyze_sources(sources_in(given), Path(out), model, crops, um_per_pixel, progress)


def sources_in(paths: Iterable[Path]) -> list[Source]:
    files = list(dict.fromkeys(search.image_paths(paths)))
    return list(zip(distinct_names(files), map(Path, files), strict=True))


def analyze_sources(
    sources: Sequence[Source],
    out: Path,
    model: PathLike | Model | None,
    crops: bool,
    um_per_pixel: float | None,
    progress: Progress | None,
) -> dict[str, Any]:
    require_scale(um_per_pixel)
    sample = Sample(out)
    if not is_sample(out):
        require_vacant(out)
    loaded = load_model(model) if model is not None or not is_sample(out) else model_of(sample)
    with locked(out, name=".analysis.lock"):
        _begin(sample, loaded)
        _answer_stored_cells(sample, loaded)
        done = 0
        for count in Intake(sample, loaded, crops, um_per_pixel).take(sources):
            done += count
            if progress:
                progress(done, len(sources))
        with sample.writing() as db:
            store.put(db, unfinished=False)
        return report(sample)


def require_scale(um_per_pixel: float | None) -> None:
    if um_per_pixel is not None and not (math.isfinite(um_per_pixel) and SCALES[0] <= um_per_pixel <= SCALES[1]):
        raise SampleError(
            f"The scale is in µm a pixel, from {SCALES[0]} to {SCALES[1]}, not {um_per_pixel}. Leave it out if unknown."
        )


def model_of(sample: Sample) -> Model:
    """The model that the sample was last analysed with."""
    with sample.reading() as db:
        stored = store.settings(db) if store.stored_format(db, sample.path) else {}
    if not stored:
        return load_model()
    try:
        model = load_model(BUNDLED / stored["bundled"] if stored["bundled"] else stored["model_path"])
    except ModelError:
        model = None
    if model is None or model.manifest.checksum != stored["model"]:
        where = stored["bundled"] or stored["model_path"]
        raise ModelError(f"The model of this sample ({where}) has moved or changed. Analyze again, and name the model.")
    return model


def _begin(sample: Sample, model: Model) -> None:
    manifest = model.manifest
    with sample.writing() as db:
        if store.stored_format(db, sample.path):
            take_edits(sample, db)
        else:
            store.create_tables(db)
        if store.settings(db).get("model") != manifest.checksum:
            db.execute("INSERT OR IGNORE INTO models VALUES (?, ?)", (manifest.checksum, manifest.model_dump_json(by_alias=True)))
            store.log(db, "", "model", manifest.identity)
        bundled = model.folder.parent == BUNDLED
        where = {"bundled": model.folder.name * bundled, "model_path": "" if bundled else str(model.folder.resolve())}
        store.put(db, model=manifest.checksum, unfinished=True, **where)


def _answer_stored_cells(sample: Sample, model: Model) -> None:
    """After a change of model. The earlier model's answers stay beside the new ones."""
    with sample.reading() as db:
        contents = sample.read(db)

    def answered(field: int) -> list[tuple[int, tuple[Answer, str]]]:
        with sample.reading() as db:
            cells = [cell for cell in store.read_cells(db, field) if not cell.answer]
        image, is_crop = sample.photograph(field), contents.fields[field].is_crop
        answers = ask(model, [question(model, image, is_crop, cell.head, cell.shape) for cell in cells])
        return [(cell.id, answer) for cell, answer in zip(cells, answers, strict=True)]

    for answers in ordered_map(
        answered, sorted({cell.field for cell in contents.cells if not cell.answer}), model.lanes
    ):
        with sample.writing() as db:
            for cell, answer in answers:
                store_answer(db, cell, model, answer)
