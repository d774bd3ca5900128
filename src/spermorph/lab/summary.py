"""A sample's report as plain values. The page, the JSON, the FHIR bundle and the web app all read this."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from spermorph import __version__, taxonomy
from spermorph.data.dataset import is_synthetic_name
from spermorph.lab import who
from spermorph.lab.records import Cell, Contents
from spermorph.lab.scoring import Scoring

MEASURES = ("length", "width", "area", "ratio", "ellipticity", "acrosome_share")

_REVIEW = (
    "Review the cells, or a random check of them, in spermorph serve; either gives a figure. "
    "Reviewed samples can then adapt the model to this laboratory."
)


def headline(scoring: Scoring) -> dict[str, Any]:
    """What changes as a person reviews."""
    contents, figure = scoring.contents, scoring.figure
    forms = set(scoring.assessed) >= who.NORMAL_FORMS
    given = figure.status != "withheld"
    last = contents.sign_offs[-1] if contents.sign_offs else None
    reason = scoring.doubt if scoring.scored or contents.unfinished else "No cell can be scored."
    if contents.unfinished:
        advice = "If it was stopped, analyze the same photographs again to finish it."
    else:
        advice = (
            _REVIEW
            if scoring.scored
            else "Check that the photographs are sharp, bright-field pictures of a stained smear."
        )
    return {
        "sample": contents.name,
        "status": figure.status,
        "cells_scored": len(scoring.scored),
        "percent_normal": figure.percent,
        "interval": figure.interval and [round(100 * bound, 1) for bound in figure.interval],
        "assessed": scoring.assessed,
        "measure": "normal forms" if forms else _partial_measure(scoring.assessed),
        "reference_limit": who.REFERENCE_LIMIT if forms and given else None,
        "counts": {"normal": sum(v.is_normal for v, _ in figure.basis.values()), "of": len(figure.basis)}
        if given
        else None,
        "withheld_because": None if given else reason or "The model judged none of the cells.",
        "next_step": None if given else advice,
        "enough_cells": len(scoring.scored) >= who.ENOUGH_CELLS,
        "cells_reviewed": len(scoring.scored) - len(scoring.unreviewed),
        "random_check": {"drawn": len(scoring.drawn), "left": scoring.check_left},
        "unfinished": contents.unfinished,
        "revision": contents.revision,
        "version": len(contents.sign_offs) + (not contents.is_signed),
        "stage": ("final" if len(contents.sign_offs) == 1 else "corrected") if contents.is_signed else "preliminary",
        "signed": {"name": last.name, "time": last.time} if last and contents.is_signed else None,
        "synthetic": is_synthetic(contents),
    }


def is_synthetic(contents: Contents) -> bool:
    return any(is_synthetic_name(field.name) for field in contents.fields.values())


def _partial_measure(assessed: list[str]) -> str:
    return "normal " + " and ".join("neck" if region == "midpiece" else region for region in assessed or ["cells"])


def summary(scoring: Scoring) -> dict[str, Any]:
    contents, figure, model = scoring.contents, scoring.figure, scoring.model
    verdicts = [verdict for verdict, _ in figure.basis.values()]
    complete = bool(verdicts) and all(verdict.complete for verdict in verdicts)
    defects = [() if verdict.is_normal else verdict.labels for verdict in verdicts]
    rates = scoring.rates if figure.status == "automatic" else None
    return headline(scoring) | {
        "defects": _defects(scoring, complete),
        "indices": who.indices(defects) if complete and figure.status == "reviewed" else None,
        "excluded": dict(Counter(v.excluded for v in scoring.standing.values() if v.excluded).most_common()),
        "replicates": _replicates(scoring),
        "measurements": _measurements(scoring),
        "fields": len(contents.fields),
        "fields_without_cells": [{"field": f.name, "reason": f.problem} for f in contents.fields.values() if f.problem],
        "repeated_fields": contents.repeats,
        "unreadable": contents.unreadable,
        "reviewers": sorted({cell.reviewer for cell in contents.cells if cell.verdict} - {""}),
        "cells_assessed_in_full": sum(scoring.standing[cell.id].complete for cell in scoring.scored),
        "sign_offs": [asdict(sign_off) for sign_off in contents.sign_offs],
        "model": {
            "name": model.name,
            "checksum": model.checksum,
            "assessed": model.assessed,
            "adapted_from": model.adapted_from,
            "synthetic": model.data.synthetic,
            "credit": model.data.credit,
            "unfamiliar_cells": scoring.unfamiliar,
            "corrected_for": rates and {"sensitivity": rates.sensitivity, "false_normal": rates.false_normal},
        },
        "spermorph": __version__,
    }


def _defects(scoring: Scoring, complete: bool) -> dict[str, Any] | None:
    """Percentages of all scored cells. Unless every region of every cell was assessed, the primary defect only."""
    basis = scoring.figure.basis.values()
    if not basis:
        return None
    total = sum(weight for _, weight in basis)
    tallies: dict[str, dict[str, list[float]]] = {"regions": defaultdict(list), "classes": defaultdict(list)}
    for verdict, weight in basis:
        names = () if verdict.is_normal else verdict.labels[: None if complete else 1]
        for name in names:
            tallies["classes"][name].append(weight)
        for region in {who.REGION_OF.get(name, "not located") for name in names}:
            tallies["regions"][region].append(weight)
    for region in taxonomy.REGIONS if complete else ():
        tallies["regions"].setdefault(region, [])
    return {"primary_only": not complete} | {
        kind: {
            name: {"cells": len(weights), "percent": round(100 * sum(weights) / total, 1)}
            for name, weights in sorted(tally.items(), key=lambda entry: (-sum(entry[1]), entry[0]))
        }
        for kind, tally in tallies.items()
    }


def _replicates(scoring: Scoring) -> dict[str, Any] | None:
    """The first and the second half of the fields. A weighted draw has no such counts."""
    if scoring.figure.status not in ("reviewed", "automatic"):
        return None
    basis = scoring.figure.basis
    cells = [cell for cell in scoring.scored if cell.id in basis]
    fields = sorted({cell.field for cell in cells})
    if len(fields) < 2:
        return None
    halves = [
        [basis[c.id][0].is_normal for c in cells if (c.field >= fields[len(fields) // 2]) == late] for late in (0, 1)
    ]
    return asdict(who.replicates((sum(halves[0]), sum(halves[1])), (len(halves[0]), len(halves[1]))))


def measured(cell: Cell, um_per_pixel: float | None) -> dict[str, float]:
    """Sizes are in µm with a scale, and otherwise in pixels."""
    if not cell.shape:
        return {}
    shape, scale = cell.shape, um_per_pixel or 1
    sizes = shape.length * scale, shape.width * scale, shape.area * scale**2
    values = *sizes, shape.length / shape.width, shape.ellipticity, shape.acrosome
    return {name: round(value, 2) for name, value in zip(MEASURES, values, strict=True)}


def _measurements(scoring: Scoring) -> dict[str, Any] | None:
    cells = [cell for cell in scoring.scored if cell.shape]
    if not cells:
        return None
    scales = [scoring.contents.fields[cell.field].um_per_pixel for cell in cells]
    scaled = all(scales)
    rows = [list(measured(cell, scale if scaled else None).values()) for cell, scale in zip(cells, scales, strict=True)]
    spread = np.percentile(rows, [50, 5, 95], axis=0).round(2).T.tolist()
    return {"unit": "µm" if scaled else "px", "cells": len(cells)} | {
        name: dict(zip(("median", "p5", "p95"), values, strict=True))
        for name, values in zip(MEASURES, spread, strict=True)
    }
