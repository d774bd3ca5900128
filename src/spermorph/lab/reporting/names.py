"""The files of a report."""

from spermorph.lab.review.sheet_edits import SHEET

PAGE, FHIR, JSON = "report.html", "report.fhir.json", "report.json"

FILES = (SHEET, PAGE, FHIR, JSON)
"""They are written in this order, so that a new report.json on the disk means that the others are new too."""
