"""Scores and reports, computed from stored outputs."""
