"""`report`: the files in a sample's folder, which are all rebuilt from its database."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spermorph.errors import SheetError
from spermorph.files import PathLike, locked, remove_partials, write_text
from spermorph.lab.reporting.added_columns import with_added_columns
from spermorph.lab.reporting.documents import Documents
from spermorph.lab.reporting.names import FILES, JSON
from spermorph.lab.reporting.report import Report
from spermorph.lab.review.sheet_edits import SHEET, take_edits
from spermorph.lab.sample import Sample, open_sample

WITHDRAWAL_NOTE = "NO-LONGER-VALID.txt"
"""Lies beside the files of a signed version that was replaced, reopened or voided."""

_WAIT_SECONDS = 120


@dataclass(frozen=True)
class Written:
    """The text of report.json. `sheet_problem` says why cells.csv was left as it was, if it was."""

    text: str
    sheet_problem: str

    @property
    def report(self) -> Report:
        return Report.model_validate_json(self.text)

    @property
    def values(self) -> dict[str, Any]:
        return dict(json.loads(self.text))


def report(sample: PathLike | Sample) -> dict[str, Any]:
    """Write a sample's report anew, with any corrections typed into cells.csv. Returns the content of report.json.

    Args:
        sample: The sample's folder, or what `open_sample` gave.
    """
    return write_files(open_sample(sample), refuse_bad_sheet=True).values


def take_sheet_edits(sample: Sample) -> None:
    with sample.writing() as db:
        take_edits(db, sample.path)


def write_files(sample: Sample, refuse_bad_sheet: bool = False) -> Written:
    """Take the sheet's edits and write the files.

    After a change that is already made, whatever is wrong with cells.csv should hold up no other file.
    """
    sheet = sample.path / SHEET
    with locked(sample.path, wait=_WAIT_SECONDS, name=".report.lock"):
        remove_partials(sample.path)
        saved, problem = _content(sheet), ""
        try:
            take_sheet_edits(sample)
        except SheetError as error:
            if refuse_bad_sheet:
                raise
            problem = str(error)
        with sample.documents() as documents:
            texts = {file: documents.text(file) for file in FILES}
            _write_signed_versions(documents, sample.path)
        problem = problem or _replace_sheet(sample, texts[SHEET], saved)
        for file in FILES:
            if file != SHEET:
                write_text(sample.path / file, texts[file])
    return Written(texts[JSON], problem)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _replace_sheet(sample: Sample, text: str, saved: bytes | None) -> str:
    """Replace the sheet whose edits were just taken, or say why it stays."""
    sheet = sample.path / SHEET
    if saved is not None:
        with sample.writing() as db:
            text = with_added_columns(db, text, sheet)
    if _content(sheet) != saved:
        return f"{sheet} was saved meanwhile, and is left as it is. Run spermorph report to take its edits."
    if text.encode() == saved:
        return ""
    try:
        write_text(sheet, text)
    except PermissionError:
        return f"{sheet} is open in another program, so it was not written anew. Its saved edits are counted."
    return ""


def _write_signed_versions(documents: Documents, folder: Path) -> None:
    for sign_off in documents.contents.sign_offs:
        kept = folder / "signed" / f"version-{sign_off.version}"
        for file in FILES:
            if not (kept / file).exists():
                write_text(kept / file, documents.text(file, sign_off.version))
        if withdrawal := documents.withdrawal(sign_off.version):
            write_text(kept / WITHDRAWAL_NOTE, f"{withdrawal.notice}\n")
