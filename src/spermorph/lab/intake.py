"""Taking photographs into a sample, each once, in memory that does not grow with their number."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from spermorph.errors import ImageError
from spermorph.imaging import decode
from spermorph.imaging.fields import Search
from spermorph.inference.model import Model
from spermorph.lab import store
from spermorph.lab.reading import NewCell, Question, ask, question, search_picture, store_answer, store_cell
from spermorph.lab.records import Answer
from spermorph.lab.sample import Sample
from spermorph.parallel import batches, ordered_map

Source = tuple[str, Path]
"""The name that a file goes by in the sample, and where it is now."""

_PREVIEW_SIDE = 1280
_SAME_FIELD = 0.985
_BATCH_BYTES = 500_000
_LONGEST_NAME = 255


def distinct_names(paths: Sequence[str]) -> list[str]:
    """Each file's own name. Files that share one get the folders in which they differ, or else a number."""
    parts = [re.split(r"[/\\]", path) for path in paths]
    namesakes = defaultdict(list)
    for split in parts:
        namesakes[split[-1]].append(split[:-1])
    # These are lists of folder names, so the prefix is one of whole names.
    common = {name: len(os.path.commonprefix(folders)) for name, folders in namesakes.items()}  # noqa: RUF071
    names: list[str] = []
    seen: Counter[str] = Counter()
    for split in parts:
        # A name that the system could not decode is no text, and SQLite stores only text.
        name = "/".join(split[common[split[-1]] :])[-_LONGEST_NAME:].encode(errors="backslashreplace").decode()
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


@dataclass
class _Taken:
    """A file that is new has `content`. One that cannot be used has an `error`."""

    name: str
    file_hash: str = ""
    error: str = ""
    content: bytes = b""
    pixel_hash: str = ""
    shape: tuple[int, ...] = ()
    preview: bytes = b""
    search: Search = field(default_factory=Search)
    cells: list[NewCell] = field(default_factory=list)
    answers: list[tuple[Answer, str]] = field(default_factory=list)


class Intake:
    """The caller holds the sample's analysis lock, so no other process adds fields meanwhile."""

    def __init__(self, sample: Sample, model: Model, crops: bool, um_per_pixel: float | None) -> None:
        self.sample, self.model, self.crops, self.scale = sample, model, crops, um_per_pixel
        self._by_hash: dict[str, int] = {}
        self._signed: list[int] = []
        self._signatures = bytearray()
        with sample.reading() as db:
            query = "SELECT id, file_hash, pixel_hash, signature FROM fields JOIN pictures ON field = id ORDER BY id"
            for row in db.execute(query):
                self._remember(*row)

    def take(self, sources: Sequence[Source]) -> Iterator[int]:
        """Store the files a few at a time, and after each commit yield how many more are done."""
        # Four photographs of 50 megapixels in hand at once take about a gigabyte.
        workers = min(self.model.lanes, 4)
        for read in batches(ordered_map(self._read, _small_batches(sources, self.model.batch), workers), 4):
            with self.sample.writing() as db:
                changes = [change for batch in read for taken in batch if (change := self._store(db, taken))]
                if changes:
                    store.log(db, "", "analysis", "; ".join(changes))
            yield sum(map(len, read))

    def _read(self, sources: list[Source]) -> list[_Taken]:
        questions: list[Question] = []
        batch = [self._read_one(name, path, questions) for name, path in sources]
        answers = iter(ask(self.model, questions))
        for taken in batch:
            taken.answers = [next(answers) for _ in taken.cells]
        return batch

    def _read_one(self, name: str, path: Path, questions: list[Question]) -> _Taken:
        try:
            content = decode.read_bytes(path)
            file_hash = hashlib.sha256(content).hexdigest()
            if file_hash in self._by_hash:
                return _Taken(name, file_hash)
            image = decode.decode(content)
        except ImageError as error:
            return _Taken(name, error=str(error))
        search, cells = search_picture(image, self.crops)
        questions += [question(self.model, image, self.crops, cell.head, cell.shape) for cell in cells]
        preview = decode.encode(decode.shrunk(image, _PREVIEW_SIDE), quality=75)
        return _Taken(name, file_hash, "", content, decode.pixel_hash(image), image.shape, preview, search, cells)

    def _store(self, db: store.Connection, taken: _Taken) -> str:
        """Returns what changed, if anything did."""
        if taken.error:
            db.execute("INSERT OR REPLACE INTO skipped VALUES (?, ?, 1)", (taken.name, taken.error))
            return ""
        db.execute("DELETE FROM skipped WHERE name = ?", (taken.name,))
        if twin := self._twin(taken):
            name, scale, file_hash = db.execute(
                "SELECT name, um_per_pixel, file_hash FROM fields WHERE id = ?", (twin,)
            ).fetchone()
            if name != taken.name:
                store.insert(db, "skipped", taken.name, f"the same field as {name}", False)
            # A resized copy has another scale than the field that was kept.
            if self.scale in (None, scale) or file_hash != taken.file_hash:
                return ""
            db.execute("UPDATE fields SET um_per_pixel = ? WHERE id = ?", (self.scale, twin))
            return f"{name} set to {self.scale} µm a pixel"
        size, hashes = taken.shape[1::-1], (taken.file_hash, taken.pixel_hash)
        key = store.insert(db, "fields", None, taken.name, self.crops, *size, taken.search.problem, self.scale, *hashes)
        signature = None if taken.search.signature is None else taken.search.signature.astype("<f4").tobytes()
        store.insert(db, "pictures", key, signature, taken.preview, taken.content)
        for cell, answer in zip(taken.cells, taken.answers, strict=True):
            store_answer(db, store_cell(db, key, cell), self.model, answer)
        self._remember(key, *hashes, signature)
        return f"added {taken.name}"

    def _remember(self, key: int, file_hash: str, pixel_hash: str, signature: bytes | None) -> None:
        self._by_hash[file_hash] = self._by_hash[pixel_hash] = key
        if signature:
            self._signed.append(key)
            self._signatures += signature

    def _twin(self, taken: _Taken) -> int | None:
        """The stored field with the same pixels, or of which this is a resized or recompressed copy."""
        same = self._by_hash.get(taken.file_hash) or self._by_hash.get(taken.pixel_hash)
        if same or taken.search.signature is None or not self._signed:
            return same
        signatures = np.frombuffer(self._signatures, "<f4").reshape(len(self._signed), -1)
        likeness = np.einsum("ij,j->i", signatures, taken.search.signature)
        return self._signed[likeness.argmax()] if likeness.max() > _SAME_FIELD else None


def _small_batches(sources: Iterable[Source], most: int) -> Iterator[list[Source]]:
    """Crops go to the network many at a time, and large photographs go to the cores one by one."""
    batch: list[Source] = []
    size = 0
    for source in sources:
        batch.append(source)
        size += max(source[1].stat().st_size if source[1].is_file() else 0, _BATCH_BYTES // most)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
