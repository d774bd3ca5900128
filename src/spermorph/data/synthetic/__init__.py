"""Drawn cells, for the demo and for tests. They are never evidence of accuracy."""
