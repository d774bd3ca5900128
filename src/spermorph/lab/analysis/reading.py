"""Decoding, searching and classifying waiting files on all cores. Nothing here writes to the sample."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spermorph.errors import ImageError
from spermorph.imaging import decode
from spermorph.imaging.decode import Image, Page
from spermorph.inference.model import Model
from spermorph.lab.analysis.classify import CellInput, Classified, cell_input, classify
from spermorph.lab.analysis.finding import search_photograph
from spermorph.lab.analysis.known_files import KnownFiles
from spermorph.lab.records import Search, WaitingFile
from spermorph.parallel import ordered_map
from spermorph.segmentation.finder import Finder

Task = tuple[WaitingFile, Path]
"""A waiting file, and where its content is now."""

_PREVIEW_SIDE = 1280
_PREVIEW_QUALITY = 75
_BATCH_BYTES = 500_000
_MOST_WORKERS = 4
"""Four photographs of 50 megapixels in hand at once take about a gigabyte."""


@dataclass
class Analysed:
    """A new photograph. `recorded_scale` is the µm a pixel that its file states, if any."""

    size: tuple[int, int]
    recorded_scale: float | None
    original_file: bytes
    preview: Image
    preview_file: bytes
    search: Search
    inputs: list[CellInput]
    classified: list[Classified] = field(default_factory=list)


@dataclass
class Read:
    """What came of a file, or of one page of it. A photograph that the sample has already is not `analysed`."""

    waiting: WaitingFile
    name: str
    file_hash: str = ""
    pixel_hash: str = ""
    error: str = ""
    analysed: Analysed | None = None
    ends_its_file: bool = True


class Reader:
    def __init__(self, model: Model, finder: Finder, head_length: float | None, known: KnownFiles) -> None:
        self._model, self._finder, self._head_length, self._known = model, finder, head_length, known
        self._workers = min(model.lanes, _MOST_WORKERS)

    def read(self, tasks: Iterable[Task]) -> Iterator[list[Read]]:
        """Give what came of the files, a few at a time."""
        for reads, with_pages in ordered_map(self._read_batch, _small_batches(tasks, self._model.batch), self._workers):
            yield reads
            for task in with_pages:
                yield from self._read_pages(*task)

    def _read_batch(self, tasks: list[Task]) -> tuple[list[Read], list[Task]]:
        """Read the files of one photograph, and hand back those of several, whose pages are spread over the cores."""
        results = [(task, self._read_file(*task)) for task in tasks]
        return self._classified([read for _, read in results if read]), [task for task, read in results if not read]

    def _read_file(self, waiting: WaitingFile, path: Path) -> Read | None:
        read = Read(waiting, waiting.name)
        try:
            content = decode.read_bytes(path)
            read.file_hash = hashlib.sha256(content).hexdigest()
            if not self._known.field_with(read.file_hash):
                for page in decode.pages(content):
                    if page.count > 1:
                        return None
                    self._analyse(read, page, content)
        except ImageError as error:
            return Read(waiting, waiting.name, read.file_hash, error=str(error))
        return read

    def _read_pages(self, waiting: WaitingFile, path: Path) -> Iterator[list[Read]]:
        """Each page becomes a field of its own. Damage part of the way through costs only the pages after it."""
        end = Read(waiting, waiting.name)

        def pages() -> Iterator[Page]:
            try:
                content = decode.read_bytes(path)
                end.file_hash = hashlib.sha256(content).hexdigest()
                yield from decode.pages(content)
            except ImageError as error:
                end.error = str(error)

        def read_page(page: Page) -> list[Read]:
            read = Read(waiting, page.name_in(waiting.name), f"{end.file_hash}/{page.index}", ends_its_file=False)
            self._analyse(read, page, None)
            return self._classified([read])

        yield from ordered_map(read_page, pages(), self._workers)
        yield [end]

    def _analyse(self, read: Read, page: Page, content: bytes | None) -> None:
        """Search a page, unless the sample has it. With no `content` of its own, it is kept as a PNG."""
        image, is_crop = page.image, read.waiting.is_crop
        read.pixel_hash = decode.pixel_hash(image)
        if self._known.field_with(read.pixel_hash):
            return
        search = search_photograph(self._finder, image, is_crop, self._head_length)
        preview = decode.shrunk(image, _PREVIEW_SIDE)
        read.analysed = Analysed(
            size=(image.shape[1], image.shape[0]),
            recorded_scale=page.um_per_pixel,
            original_file=content or decode.encode(image, ".png"),
            preview=preview,
            preview_file=decode.encode(preview, quality=_PREVIEW_QUALITY),
            search=search,
            inputs=[cell_input(self._model, image, is_crop, cell.head, cell.measurements) for cell in search.cells],
        )

    def _classified(self, reads: list[Read]) -> list[Read]:
        photographs = [read.analysed for read in reads if read.analysed]
        classified = iter(classify(self._model, [cell for photograph in photographs for cell in photograph.inputs]))
        for photograph in photographs:
            photograph.classified = [next(classified) for _ in photograph.inputs]
        return reads


def _small_batches(tasks: Iterable[Task], most: int) -> Iterator[list[Task]]:
    """Crops go to the network many at a time, and whole fields go to the cores one by one."""
    batch: list[Task] = []
    size = 0
    for waiting, path in tasks:
        batch.append((waiting, path))
        size += max(waiting.size, _BATCH_BYTES // most) if waiting.is_crop else _BATCH_BYTES
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
