"""Drawn cells, for the demo, the tests and the finder's training. They are never evidence of accuracy."""
