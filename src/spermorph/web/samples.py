"""The routes for laboratory systems: classify crops, create a sample, fetch its report, learn from reviews."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from spermorph.inference.model import DEFAULT, Upload
from spermorph.inference.rows import records
from spermorph.lab.adapt import adapt
from spermorph.lab.report import documents
from spermorph.lab.reviewed import dataset
from spermorph.web.common import Here, Opened

router = APIRouter(prefix="/api", tags=["Samples"])

Scale = Annotated[float | None, Form(description="Leave it out if unknown; sizes are then in pixels.")]
Crops = Annotated[bool, Form(description="Each image is one cell, not a field.")]

_TYPES = {".html": "text/html", ".json": "application/json", ".csv": "text/csv"}
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Adaptation(BaseModel):
    samples: list[str] = Field(min_length=1)
    name: str = Field(description="The new model's.")
    model: str = DEFAULT


@router.get("/models")
def list_models(workspace: Here) -> list[str]:
    return workspace.model_names()


@router.post("/classify")
def classify(workspace: Here, files: list[UploadFile], model: Annotated[str, Form()] = DEFAULT) -> list[dict[str, Any]]:
    """A row for each crop, as `spermorph predict` writes. Up to 1,000 files."""
    loaded = workspace.model(model)
    return list(records(loaded, loaded.iter_predict(Upload(file.filename or "", file.file) for file in files)))


@router.get("/samples")
def list_samples(workspace: Here) -> list[dict[str, Any]]:
    return [workspace.state(name) for name in workspace.names()]


@router.post("/samples", status_code=202)
def create_sample(
    workspace: Here,
    name: Annotated[str, Form()],
    files: list[UploadFile],
    model: Annotated[str, Form()] = DEFAULT,
    um_per_pixel: Scale = None,
    crops: Crops = False,
) -> dict[str, Any]:
    """Start analysing up to 1,000 photographs. Ask for the sample's state until `progress` is null."""
    workspace.analyze(name, ((file.filename or "", file.file) for file in files), True, model, crops, um_per_pixel)
    return workspace.state(name)


@router.post("/samples/{name}/fields", status_code=202)
def add_fields(
    workspace: Here, name: str, files: list[UploadFile], um_per_pixel: Scale = None, crops: Crops = False
) -> dict[str, Any]:
    """Add photographs to a sample. Corrections are kept, and a field that it already has counts once."""
    workspace.analyze(name, ((file.filename or "", file.file) for file in files), False, None, crops, um_per_pixel)
    return workspace.state(name)


@router.get("/samples/{name}")
def sample_state(workspace: Here, name: str) -> dict[str, Any]:
    return workspace.state(name)


@router.get("/samples/{name}/report")
def report_values(sample: Opened) -> dict[str, Any]:
    """The values of report.json as the sample stands."""
    return sample.summary()


@router.get("/samples/{name}/files/{file}")
def report_file(
    sample: Opened,
    file: Literal["report.html", "report.json", "report.fhir.json", "cells.csv"],
    version: int | None = None,
) -> Response:
    """The report as the sample stands or, with `version`, as it was signed."""
    headers = {"Content-Security-Policy": _REPORT_POLICY}
    return Response(documents(sample, version)[file], media_type=_TYPES[Path(file).suffix], headers=headers)


@router.post("/models", status_code=201)
def adapt_model(workspace: Here, body: Adaptation) -> dict[str, Any]:
    """Adapt a model to reviewed samples, and give its agreement before and after."""
    paths = [workspace.sample(name).path for name in body.samples]
    return adapt(paths, workspace.new_model(body.name), workspace.model(body.model))


@router.get("/dataset.zip")
def reviewed_dataset(workspace: Here, sample: Annotated[list[str], Query(min_length=1)]) -> Response:
    """The samples' reviewed cells, ready for `spermorph train`."""
    stream = io.BytesIO()
    with (
        tempfile.TemporaryDirectory(prefix=".", dir=workspace.folder) as scratch,
        zipfile.ZipFile(stream, "w") as archive,
    ):
        folder = dataset([workspace.sample(name) for name in sample], Path(scratch) / "dataset")
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return Response(stream.getvalue(), media_type="application/zip")
