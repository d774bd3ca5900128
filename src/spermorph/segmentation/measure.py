"""`measure`: outlines and measurements of the cells in any images, with no sample and no classifier."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spermorph.errors import ImageError, SpermorphError
from spermorph.files import PathLike, atomic_folder, require_vacant, write_csv, write_json
from spermorph.imaging import decode
from spermorph.imaging.search import image_paths, require_images
from spermorph.parallel import ordered_map
from spermorph.segmentation.cells import FoundCell
from spermorph.segmentation.finder import FieldResult, Finder, load_finder
from spermorph.segmentation.labelme import write_outlines
from spermorph.segmentation.measurements import MEASUREMENTS, in_micrometres, require_scale
from spermorph.segmentation.overlay import draw_overlay

_NAMES = [measurement.name for measurement in MEASUREMENTS]
_HEADER = ["field", "id", "x", "y", "excluded", *_NAMES, "tail_cut", "unit"]


@dataclass
class Measured:
    """What `measure` did. The dicts are keyed by each image's name in `cells.csv`.

    Attributes:
        finder: The identity of the finder.
        head_length: A usual head's length in pixels. It is None for crops, and where no head was found.
        images: The number of images that were read.
        cells: The number of cells that are not excluded.
        excluded: The number of the other rows.
        without_cells: The images that gave no cells, each with the reason.
        other_magnification: The images whose heads are clearly of another size, each with its own head length.
        unreadable: The files that could not be read, each with the cause.
    """

    finder: str
    head_length: float | None
    images: int = 0
    cells: int = 0
    excluded: int = 0
    without_cells: dict[str, str] = field(default_factory=dict)
    other_magnification: dict[str, float] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Input:
    """An image file, its name in the table, and the stem of the files that are written for it."""

    path: Path
    name: str
    stem: str

    def read(self) -> decode.Image:
        return decode.read(self.path)


@dataclass(frozen=True)
class _Outcome:
    given: _Input
    result: FieldResult = field(default_factory=FieldResult)
    other_head_length: float | None = None
    error: str = ""


def measure(
    paths: PathLike | Sequence[PathLike],
    out: PathLike,
    crops: bool = False,
    um_per_pixel: float | None = None,
    finder: Finder | PathLike | None = None,
) -> Measured:
    """Outline and measure the cells in some images.

    Args:
        paths: Images, or folders to search.
        out: A new or empty folder. It gets `cells.csv` and `summary.json`, and for each image `outlines/STEM.json`
            in LabelMe's form and `overlays/STEM.jpg`. Cells are numbered from 1 within each image.
        crops: Whether each image shows one cell, and not a field.
        um_per_pixel: The scale. Without it, sizes are in pixels. They are so too in an image of another magnification.
        finder: A finder, or the folder of one. The default is the one that comes with spermorph.
    """
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    require_scale(um_per_pixel)
    require_images(given)
    require_vacant(Path(out))
    loaded, inputs = finder if isinstance(finder, Finder) else load_finder(finder), _inputs(given)
    summary = Measured(loaded.identity, None if crops else loaded.sample_head_length(inputs, _Input.read))
    with atomic_folder(Path(out)) as folder:
        (folder / "overlays").mkdir()
        outcomes = ordered_map(lambda one: _process(one, loaded, crops, summary.head_length, folder), inputs)
        write_csv(folder / "cells.csv", _HEADER, _rows(outcomes, um_per_pixel, summary))
        write_json(folder / "summary.json", vars(summary))
    return summary


def _inputs(given: Sequence[Path]) -> list[_Input]:
    """Each file once. Where names repeat, as they do across class folders, the folders tell them apart."""
    files = list(dict.fromkeys(Path(os.path.abspath(path)) for path in image_paths(given)))
    try:
        root = os.path.commonpath([file.parent for file in files])
    except ValueError:
        raise SpermorphError("The images lie on several drives. Measure those of one drive at a time.") from None
    stems_repeat = len({file.stem.casefold() for file in files}) < len(files)
    inputs, taken = [], set()
    for file in files:
        name = file.relative_to(root)
        stem = "_".join(name.with_suffix("").parts) if stems_repeat else file.stem
        while stem.casefold() in taken:
            stem += f"_{file.suffix[1:]}"
        taken.add(stem.casefold())
        inputs.append(_Input(file, name.as_posix(), stem))
    return inputs


def _process(given: _Input, finder: Finder, crops: bool, head_length: float | None, folder: Path) -> _Outcome:
    try:
        image = given.read()
    except ImageError as error:
        return _Outcome(given, error=str(error))
    result, other = finder.find_in_crop(image) if crops else finder.find(image, head_length), None
    if head_length and (other := finder.other_head_length(image, result, head_length)):
        result = finder.find(image, other)
    cells = dict(enumerate(result.cells, 1))
    outlines = {number: cell.outlines for number, cell in cells.items() if cell.excluded != "debris"}
    write_outlines(folder / "outlines" / f"{given.stem}.json", str(given.path), image.shape, outlines)
    (folder / "overlays" / f"{given.stem}.jpg").write_bytes(decode.encode(draw_overlay(image, cells)))
    return _Outcome(given, result, other)


def _rows(outcomes: Iterator[_Outcome], um_per_pixel: float | None, summary: Measured) -> Iterator[list[object]]:
    """The table's rows, as the images are done. Each image is also entered in the `summary`."""
    for outcome in outcomes:
        name = outcome.given.name
        if outcome.error:
            summary.unreadable[name] = outcome.error
            continue
        summary.images += 1
        if outcome.result.problem:
            summary.without_cells[name] = outcome.result.problem
        if outcome.other_head_length:
            summary.other_magnification[name] = outcome.other_head_length
        for number, cell in enumerate(outcome.result.cells, 1):
            summary.cells += not cell.excluded
            summary.excluded += bool(cell.excluded)
            yield [name, number, *_entries(cell, None if outcome.other_head_length else um_per_pixel)]


def _entries(cell: FoundCell, um_per_pixel: float | None) -> list[object]:
    sizes = in_micrometres(cell.measurements, um_per_pixel) if um_per_pixel else cell.measurements
    values = [round(sizes[name], 3) if name in sizes else None for name in _NAMES]
    place = round(cell.head.x, 1), round(cell.head.y, 1)
    return [*place, cell.excluded, *values, "yes" if cell.tail_cut else "", "um" if um_per_pixel else "px"]
