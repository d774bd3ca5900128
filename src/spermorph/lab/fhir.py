"""A sample's report as a FHIR R4 bundle: a DiagnosticReport, its Specimen, and an Observation for each value."""

import uuid
from typing import Any

_REPORT, _NORMAL_FORMS = "9704-8", "10622-9"
_ABNORMAL = {"head": "10602-1", "midpiece": "10603-9", "tail": "10604-7"}
_UCUM = {"%": "%", "µm": "um", "cells": "{cells}", "index": "1"}

Resource = dict[str, Any]


def bundle(report: dict[str, Any], uid: str) -> Resource:
    """`report` is what `summary` gives. A resource keeps its identifier from one version of a report to the next."""

    def address(name: str) -> str:
        return uuid.uuid5(uuid.UUID(uid), name).urn

    common = {"status": report["stage"]}
    if report["signed"]:
        common |= {"issued": report["signed"]["time"], "performer": [{"display": report["signed"]["name"]}]}
    specimen = {"reference": address("specimen")}
    observations = {
        address(found["code"]["text"]): {"resourceType": "Observation", **common, "specimen": specimen, **found}
        for found in _observations(report)
    }
    resources = {
        address("report"): {
            "resourceType": "DiagnosticReport",
            "identifier": [{"system": "urn:ietf:rfc:3986", "value": address("report")}],
            **common,
            "code": _code("Sperm morphology", _REPORT),
            "specimen": [specimen],
            "result": [{"reference": key} for key in observations],
            "conclusion": _conclusion(report),
        },
        address("specimen"): {"resourceType": "Specimen", "identifier": [{"value": report["sample"]}]},
        **observations,
    }
    entries = [{"fullUrl": key, "resource": resource} for key, resource in resources.items()]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def _code(text: str, loinc: str | None = None) -> Resource:
    return {"text": text} | ({"coding": [{"system": "http://loinc.org", "code": loinc}]} if loinc else {})


def _quantity(value: float, unit: str) -> Resource:
    return {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": _UCUM[unit]}


def _value(text: str, value: float, unit: str, loinc: str | None = None) -> Resource:
    return {"code": _code(text, loinc), "valueQuantity": _quantity(value, unit)}


def _observations(report: dict[str, Any]) -> list[Resource]:
    found = [_value("Cells scored", report["cells_scored"], "cells")]
    if report["percent_normal"] is not None:
        limit = report["reference_limit"]
        normal = _value(report["measure"].capitalize(), report["percent_normal"], "%", _NORMAL_FORMS if limit else None)
        normal["method"] = {"text": report["status"]}
        normal["note"] = [{"text": "95% interval {} to {}%".format(*report["interval"])}]
        found.append(normal | ({"referenceRange": [{"low": _quantity(limit, "%")}]} if limit else {}))
    # A model's own shares of defects are not corrected for its errors, so no laboratory system receives them.
    if report["defects"] and report["status"] != "automatic":
        primary = report["defects"]["primary_only"]
        for region, tally in report["defects"]["regions"].items():
            text, loinc = (
                (f"Primary defect: {region}", None) if primary else (f"Abnormal {region}", _ABNORMAL.get(region))
            )
            found.append(_value(text, tally["percent"], "%", loinc))
    found += [
        _value(name.upper(), value, "index") for name, value in (report["indices"] or {}).items() if value is not None
    ]
    if (sizes := report["measurements"]) and sizes["unit"] == "µm":
        found += [_value(f"Median head {side}", sizes[side]["median"], "µm") for side in ("length", "width")]
    return found


def _conclusion(report: dict[str, Any]) -> str:
    sentences = {
        "Synthetic images.": report["synthetic"],
        f"No percentage is given. {report['withheld_because']}": report["status"] == "withheld",
        "The analysis has not finished.": report["unfinished"] and report["status"] != "withheld",
        f"Only {report['cells_scored']} cells were scored, fewer than 200.": not report["enough_cells"],
        "Not every region was assessed, so this is not the percentage of normal forms.": report["status"] != "withheld"
        and not report["reference_limit"],
        "The replicates differ by more than chance allows.": report["replicates"] and not report["replicates"]["agree"],
        "Model {name} {checksum}. For research and decision support; not a diagnosis.".format(**report["model"]): True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
