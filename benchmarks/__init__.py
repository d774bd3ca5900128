"""Run each from the repository's root, as `python -m benchmarks.NAME`. docs/measurements.md has their figures."""

import sys
from pathlib import Path

# The tests hold the readers of the real images, and the helpers that start a server and a browser.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
