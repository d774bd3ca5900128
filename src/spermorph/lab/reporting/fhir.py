"""A report as a FHIR R4 bundle: a DiagnosticReport, its Specimen, and an Observation for each value.

A resource keeps its identifier from one version of a report to the next. A receiver keeps an Observation until that
identifier comes again, so a value that a signed version gave and this one does not is sent as `entered-in-error`.
"""

import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from spermorph.lab.reporting.report import Report

Resource = dict[str, Any]

_REPORT, _NORMAL_FORMS = "9704-8", "10622-9"
_ABNORMAL = {"head": "10602-1", "midpiece": "10603-9", "tail": "10604-7", "cytoplasm": "10608-8"}
_UCUM = {"%": "%", "µm": "um", "cells": "{cells}", "index": "1", "per 100 cells": "/100{spermatozoa}"}
_WITHDRAWN = "entered-in-error"


def bundle(report: Report, uid: str, signed_bundles: Iterable[Resource] = ()) -> Resource:
    """Make the bundle. `signed_bundles` are those of the versions that were signed before."""

    def address(name: str) -> str:
        return uuid.uuid5(uuid.UUID(uid), name).urn

    def resource(kind: str, name: str, status: str, content: Resource) -> Resource:
        identifier = [{"system": "urn:ietf:rfc:3986", "value": address(name)}]
        return {"resourceType": kind, "identifier": identifier, "status": status, **issue, **content}

    def observation(status: str, content: Resource) -> Resource:
        return resource("Observation", content["code"]["text"], status, {"specimen": specimen, **content})

    status, author = _WITHDRAWN if report.void else report.stage, report.signed or report.void
    issue = {"issued": author.time, "performer": [{"display": author.name}]} if author else {}
    specimen = {"reference": address("specimen")}
    given = {address(value["code"]["text"]): observation(status, value) for value in _values(report)}
    # A preliminary report replaces nothing yet. A copy that has its own identity must not withdraw its original's.
    withdrawn = {
        key: observation(_WITHDRAWN, {"code": code})
        for key, code in _observed(signed_bundles if author else ())
        if key not in given and key == address(code["text"])
    }
    content = {"code": _code("Sperm morphology", _REPORT), "specimen": [specimen], "conclusion": _conclusion(report)}
    if given:
        content["result"] = [{"reference": key} for key in given]
    resources = {
        address("report"): resource("DiagnosticReport", "report", status, content),
        address("specimen"): {"resourceType": "Specimen", "identifier": [{"value": report.sample}]},
        **given,
        **withdrawn,
    }
    entries = [{"fullUrl": key, "resource": resource} for key, resource in resources.items()]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def _observed(bundles: Iterable[Resource]) -> Iterator[tuple[str, Resource]]:
    """The address and the code of each Observation in the bundles."""
    for earlier in bundles:
        for entry in earlier["entry"]:
            if entry["resource"]["resourceType"] == "Observation":
                yield entry["fullUrl"], entry["resource"]["code"]


def _code(text: str, loinc: str | None = None) -> Resource:
    return {"text": text} | ({"coding": [{"system": "http://loinc.org", "code": loinc}]} if loinc else {})


def _quantity(value: float, unit: str) -> Resource:
    return {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": _UCUM[unit]}


def _value(text: str, value: float, unit: str, loinc: str | None = None) -> Resource:
    return {"code": _code(text, loinc), "valueQuantity": _quantity(value, unit)}


def _values(report: Report) -> Iterator[Resource]:
    if report.void:
        return
    yield _value("Cells scored", report.cells_scored, "cells")
    if report.percent_normal is not None and report.interval:
        limit = report.reference_limit
        normal = _value(report.measure.capitalize(), report.percent_normal, "%", _NORMAL_FORMS if limit else None)
        normal["method"] = {"text": report.status}
        normal["note"] = [{"text": "95% interval {} to {}%".format(*report.interval)}]
        if limit:
            normal["referenceRange"] = [{"low": _quantity(limit, "%")}]
        yield normal
    # A model's own shares of defects are not corrected for its errors, so no laboratory system receives them.
    if report.defects and report.status != "automatic":
        for region, tally in report.defects.regions.items():
            loinc = None if report.defects.primary_only else _ABNORMAL.get(region)
            yield _value(report.defects.title_of(region), tally.percent, "%", loinc)
    for name, index in report.given_indices.items():
        yield _value(name.upper(), index, "index")
    for part, loose in report.loose_parts.items():
        if loose.per_100 is not None:
            yield _value(f"{part.capitalize()}s", loose.per_100, "per 100 cells")
    for title, size in report.median_head_sizes.items():
        yield _value(title, size, "µm")


def _conclusion(report: Report) -> str:
    sentences = [f"No percentage is given. {report.withheld_because}"] if report.status == "withheld" else []
    sentences += [warning.text for warning in report.warnings] + report.remarks
    sentences.append(f"Model {report.model.name} {report.model.checksum}.")
    return " ".join([*sentences, "For research and decision support; not a diagnosis."])
