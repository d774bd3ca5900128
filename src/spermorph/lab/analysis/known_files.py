"""Telling, by content, whether a sample already has a photograph, and listing the files that it skips."""

from collections import defaultdict

from spermorph.lab.analysis.sources import free_name, is_named_after
from spermorph.lab.details import name_key
from spermorph.lab.records import SkipKind, SkippedFile
from spermorph.lab.store import fields, files
from spermorph.lab.store.database import Connection


class KnownFiles:
    """A sample's photographs and names. Its user holds the analysis lock, so nobody else adds photographs meanwhile."""

    def __init__(self, db: Connection) -> None:
        self._by_hash = fields.fields_by_hash(db)
        self._field_names = {name_key(field.name) for field in fields.all_fields(db).values()}
        self._skipped: dict[str, set[str]] = defaultdict(set)
        self._skipped_names: set[str] = set()
        self._never_read: dict[str, str] = {}
        for name, file_hash in files.skipped_hashes(db).items():
            self._note_skipped(name, file_hash)

    def __contains__(self, key_of_name: object) -> bool:
        return key_of_name in self._field_names or key_of_name in self._skipped_names

    def remember(self, key: int, file_hash: str, pixel_hash: str) -> None:
        self._by_hash[file_hash] = self._by_hash[pixel_hash] = key

    def field_with(self, content_hash: str) -> int | None:
        """The field whose file or pixels have this hash. A removed one is known too, and so stays out."""
        return self._by_hash.get(content_hash)

    def claim_field_name(self, db: Connection, name: str) -> str:
        """Find a name for a new field. Another file that has its name keeps it."""
        self._forget_if_never_read(db, name)
        name = free_name(name, self)
        self._field_names.add(name_key(name))
        return name

    def skip(self, db: Connection, file: SkippedFile, file_hash: str, twin: int | None = None) -> str | None:
        """List a skipped file, and return the name that it is listed by. None if it was listed already."""
        self._forget_if_never_read(db, file.name)
        if file_hash and any(is_named_after(listed, file.name) for listed in self._skipped[file_hash]):
            return None
        name = free_name(file.name, self._skipped_names if file.kind == SkipKind.GIVEN_AGAIN else self)
        files.add_skipped(db, SkippedFile(name, file.kind, file.reason), file_hash, twin)
        self._note_skipped(name, file_hash)
        return name

    def _note_skipped(self, name: str, file_hash: str) -> None:
        self._skipped_names.add(name_key(name))
        if file_hash:
            self._skipped[file_hash].add(name)
        else:
            self._never_read[name_key(name)] = name

    def _forget_if_never_read(self, db: Connection, name: str) -> None:
        """A file that was missing or could not be opened is known only by its name, so its namesake replaces it."""
        if listed := self._never_read.pop(name_key(name), None):
            files.forget_skipped(db, listed)
            self._skipped_names.remove(name_key(listed))
