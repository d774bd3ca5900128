"""The routes that the review page uses."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from spermorph.errors import ModelError
from spermorph.lab import gallery, who
from spermorph.lab.missed import add_cell
from spermorph.lab.records import offered_labels
from spermorph.lab.report import sign_off
from spermorph.lab.sample import Sample
from spermorph.lab.summary import headline
from spermorph.web.common import Here, Key, Number, Opened

router = APIRouter(prefix="/api/samples/{name}", tags=["Review"])


class Signed(BaseModel):
    who: str = Field("", description="The person's name, for the record of changes.")


class Page(Signed):
    cells: list[Number] = Field(min_length=1)
    blind: bool = Field(False, description="A random check: the model's answers were hidden.")


class Review(Page):
    labels: list[str] = Field([], description="Normal, or the defects with the primary one first.")
    excluded: str = ""
    complete: bool = Field(False, description="Every region was assessed.")


class Undo(Signed):
    change: Number


class Check(Signed):
    size: Number


class Place(Signed):
    field: Number
    x: float
    y: float


class SignOff(Signed):
    revision: Number | None = Field(None, description="Sign only if the sample is still at this revision.")


def _after(sample: Sample, change: int | None, cells: list[int], blind: bool = False) -> dict[str, Any]:
    scoring = sample.scoring()
    return {"change": change, "state": headline(scoring), "cells": gallery.cards(scoring, blind, set(cells))}


def _jpeg(content: bytes) -> Response:
    return Response(content, media_type="image/jpeg")


@router.get("/cells")
def list_cells(sample: Opened, blind: bool = False) -> JSONResponse:
    scoring = sample.scoring()
    return JSONResponse(
        {
            "state": headline(scoring),
            "doubt": scoring.doubt,
            "labels": {name: who.REGION_OF.get(name) for name in offered_labels(scoring.model)},
            "unreadable": scoring.contents.unreadable,
            "fields": gallery.fields(scoring),
            "cells": gallery.cards(scoring, blind),
        }
    )


@router.get("/cells/{cell}")
def cell_details(sample: Opened, cell: Key) -> dict[str, Any]:
    return gallery.details(sample, cell)


@router.get("/cells/{cell}/tile.jpg")
def cell_tile(sample: Opened, cell: Key) -> Response:
    return _jpeg(sample.value("SELECT picture FROM tiles WHERE cell = ?", cell))


@router.get("/cells/{cell}/whole.jpg")
def cell_with_tail(sample: Opened, cell: Key) -> Response:
    return _jpeg(gallery.whole_picture(sample, cell))


@router.get("/cells/{cell}/heat.jpg")
def cell_heat_map(workspace: Here, sample: Opened, cell: Key) -> Response:
    return _jpeg(gallery.heat_picture(sample, workspace.model_of(sample), cell))


@router.get("/fields/{field}/preview.jpg")
def field_preview(sample: Opened, field: Key) -> Response:
    return _jpeg(sample.value("SELECT preview FROM pictures WHERE field = ?", field))


@router.get("/history")
def record_of_changes(sample: Opened) -> list[dict[str, Any]]:
    return sample.history()


@router.post("/review")
def review_cells(sample: Opened, body: Review) -> dict[str, Any]:
    change = sample.review(body.cells, *body.labels, excluded=body.excluded, complete=body.complete, who=body.who)
    return _after(sample, change, body.cells, body.blind)


@router.post("/confirm")
def confirm_page(sample: Opened, body: Page) -> dict[str, Any]:
    return _after(sample, sample.confirm(body.cells, body.blind, body.who), body.cells, body.blind)


@router.post("/undo")
def undo_change(sample: Opened, body: Undo) -> dict[str, Any]:
    return _after(sample, sample.undo(body.change, body.who), [])


@router.post("/check")
def draw_random_check(sample: Opened, body: Check) -> dict[str, Any]:
    sample.draw_check(body.size, body.who)
    return _after(sample, None, [])


@router.post("/cells")
def add_missed_cell(workspace: Here, sample: Opened, body: Place) -> dict[str, Any]:
    model = None
    with suppress(ModelError):
        model = workspace.model_of(sample)
    change, cell = add_cell(sample, model, body.field, body.x, body.y, body.who)
    return _after(sample, change, [cell])


@router.post("/sign-off")
def sign_report(sample: Opened, body: SignOff) -> dict[str, Any]:
    return sign_off(sample, body.who, body.revision)
