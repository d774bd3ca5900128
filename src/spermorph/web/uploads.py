"""Receiving a form with files. Each file goes to the disk and is closed before the next begins.

The framework's own form parser keeps every large file open until the request ends, and many systems allow a process
only 256 open files.
"""

import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

import python_multipart
from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File

from spermorph.errors import SpermorphError
from spermorph.lab.analysis.sources import Source
from spermorph.web.common import Here

MAX_FILES = 1000

_FILES = "files"
_BYTES_IN_MEMORY = 16_000_000

FormModel = TypeVar("FormModel", bound=BaseModel)


@dataclass
class ReceivedForm:
    """A form's values, and its files. A file's own name is only ever text: on the disk it goes by its number."""

    folder: Path
    values: dict[str, str] = field(default_factory=dict)
    files: list[Source] = field(default_factory=list)
    is_whole: bool = False

    def as_model(self, model: type[FormModel]) -> FormModel:
        """Check the values as the framework would. A blank one counts as left out."""
        try:
            return model.model_validate({name: text for name, text in self.values.items() if text})
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None

    def keep_value(self, part: Field) -> None:
        self.values[_text(part.field_name)] = _text(part.value)

    def keep_file(self, part: File) -> None:
        with part.file_object as content:
            if _text(part.field_name) != _FILES:
                return
            if len(self.files) >= MAX_FILES:
                raise SpermorphError(f"A request takes at most {MAX_FILES:,} files. Send them in parts.")
            path = self.folder / str(len(self.files))
            content.seek(0)
            with path.open("wb") as stream:
                shutil.copyfileobj(content, stream)
        self.files.append(Source(_text(part.file_name), path))

    def end(self) -> None:
        self.is_whole = True


def _text(content: bytes | None) -> str:
    return (content or b"").decode(errors="replace")


async def _received(request: Request, workspace: Here) -> AsyncIterator[ReceivedForm]:
    kind, options = python_multipart.multipart.parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data":
        raise SpermorphError(f"Send a multipart form, with the images as {_FILES}.")
    with workspace.scratch_folder() as scratch:
        form = ReceivedForm(Path(scratch))
        config = {"UPLOAD_DIR": scratch, "MAX_MEMORY_FILE_SIZE": _BYTES_IN_MEMORY}
        try:
            parser = python_multipart.FormParser(
                kind.decode(), form.keep_value, form.keep_file, form.end, options.get(b"boundary"), config=config
            )
            async for chunk in request.stream():
                await run_in_threadpool(parser.write, chunk)
        except FormParserError as error:
            raise SpermorphError(f"The form cannot be read: {error}") from None
        if not form.is_whole:
            raise SpermorphError("The upload was cut short, and none of it is kept. Send it again.")
        if not form.files:
            raise SpermorphError(f"The form has no {_FILES}.")
        yield form


Received = Annotated[ReceivedForm, Depends(_received)]


def described(model: type[BaseModel]) -> dict[str, Any]:
    """What OpenAPI should say of a route that takes a `Received` form with these values."""
    schema = model.model_json_schema()
    schema["properties"][_FILES] = {
        "type": "array",
        "items": {"type": "string", "format": "binary"},
        "maxItems": MAX_FILES,
    }
    schema["required"] = [*schema.get("required", []), _FILES]
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}
