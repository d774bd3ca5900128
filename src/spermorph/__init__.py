"""Sperm morphology from stained microscope images.

The names below load on first use, so that `import spermorph` and `spermorph --help` stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from spermorph.errors import SpermorphError

if TYPE_CHECKING:
    from spermorph.data.synthetic.sets import synth as synth
    from spermorph.evaluation.agreement import agreement as agreement
    from spermorph.evaluation.compare import compare as compare
    from spermorph.evaluation.evaluate import evaluate as evaluate
    from spermorph.evaluation.inspection import inspect as inspect
    from spermorph.evaluation.notebook import open_report as open_report
    from spermorph.inference.explain import explain as explain
    from spermorph.inference.model import load_model as load_model
    from spermorph.lab.adaptation.adapt import adapt as adapt
    from spermorph.lab.adaptation.export_dataset import dataset as dataset
    from spermorph.lab.analysis.analyze import analyze as analyze
    from spermorph.lab.backup.restore import restore as restore
    from spermorph.lab.backup.write import backup as backup
    from spermorph.lab.quality.validation.comparison import validate as validate
    from spermorph.lab.repair import sample as sample
    from spermorph.lab.report_files import report as report
    from spermorph.lab.sample import open_sample as open_sample
    from spermorph.lab.signing import sign_off as sign_off
    from spermorph.segmentation.finder import load_finder as load_finder
    from spermorph.segmentation.measure import measure as measure
    from spermorph.training.demo import demo as demo
    from spermorph.training.export import export as export
    from spermorph.training.finder.train import train_finder as train_finder
    from spermorph.training.train import train as train

__version__ = "0.1.0"

_HOMES = {
    "inspect": "evaluation.inspection",
    "synth": "data.synthetic.sets",
    "demo": "training.demo",
    "train": "training.train",
    "train_finder": "training.finder.train",
    "load_finder": "segmentation.finder",
    "measure": "segmentation.measure",
    "export": "training.export",
    "evaluate": "evaluation.evaluate",
    "agreement": "evaluation.agreement",
    "compare": "evaluation.compare",
    "open_report": "evaluation.notebook",
    "load_model": "inference.model",
    "explain": "inference.explain",
    "analyze": "lab.analysis.analyze",
    "report": "lab.report_files",
    "sign_off": "lab.signing",
    "sample": "lab.repair",
    "open_sample": "lab.sample",
    "adapt": "lab.adaptation.adapt",
    "dataset": "lab.adaptation.export_dataset",
    "validate": "lab.quality.validation.comparison",
    "backup": "lab.backup.write",
    "restore": "lab.backup.restore",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spermorph' has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"spermorph.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if not _HOMES[name].startswith("training"):
            raise
        raise SpermorphError(
            f'Training needs {error.name}, which comes with the extra "train". In a clone, run: pip install ".[train]"'
        ) from None


def __dir__() -> list[str]:
    return ["SpermorphError", "__version__", *_HOMES]
