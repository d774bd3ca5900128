"""The reports' figures. They use Matplotlib's objects and never pyplot, so they need no screen and no global state."""

import io
import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spermorph.ensemble.calibration import Indices
from spermorph.evaluation import metrics
from spermorph.evaluation.results import Results
from spermorph.page import Picture, data_address

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_STYLES = [{"linestyle": line, "color": colour} for line, colour in product(("-", "--", ":"), _COLOURS)]

History = Sequence[Mapping[str, float]]


def _plain(text: str) -> str:
    """A user's name for a class, kept from being read as mathematics or as a hidden legend entry."""
    return text.replace("$", r"\$").lstrip("_")


def _axes(x: str, y: str, width: float = 5.2, height: float = 4.0) -> Axes:
    axes = Figure((width, height), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _picture(axes: Axes, title: str, note: str = "") -> Picture:
    stream, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class name may lack glyphs in the font.
        figure.savefig(stream, format="png", dpi=130, metadata={"Software": None})
    return Picture(title, data_address(stream.getvalue(), "png"), note)


def confusion(matrix: Indices, names: Sequence[str], title: str = "Confusion matrix") -> Picture:
    side = max(4.0, min(2.4 + 0.34 * len(names), 14))
    axes = _axes("Predicted", "True", side * 1.3 if len(names) < 8 else side, side)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    labels = [_plain(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), labels)
    for row, column in np.argwhere(matrix):
        colour = "white" if shares[row, column] > 0.55 else "black"
        size = 10 if len(names) < 8 else 7
        axes.text(column, row, matrix[row, column], ha="center", va="center", color=colour, size=size, in_layout=False)
    return _picture(axes, title, "Counts of images; the shade is the share of the true class.")


def roc(results: Results) -> Picture:
    from sklearn.metrics import roc_curve

    many = len(results.classes) > 7
    axes = _axes("False positive rate", "True positive rate", *((7.2, 6.0) if many else ()))
    for (index, name), style in zip(enumerate(results.classes), cycle(_STYLES)):
        if 0 < np.sum(results.truth == index) < len(results.truth):
            false, true, _ = roc_curve(results.truth == index, results.probabilities[:, index])
            axes.plot(false, true, label=_plain(name), linewidth=1.3, **style)  # type: ignore[arg-type]
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=0.8)
    if len(axes.lines) > 1:
        axes.legend(loc="lower right", frameon=False, fontsize=8, ncols=1 + many)
    return _picture(axes, "ROC curves", "Each class against the rest. The class table gives the areas.")


def calibration(results: Results) -> Picture:
    cells, confidence, accuracy = metrics.reliability(results)
    axes = _axes("Confidence", "Accuracy")
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=0.8)
    axes.plot(confidence, accuracy, "o-", color=_COLOURS[0])
    for count, x, y in zip(cells, confidence, accuracy, strict=True):
        axes.annotate(f"{count:.0f}", (x, y), (0, 7), textcoords="offset points", ha="center", size=8)
    return _picture(axes, "Calibration", "On the diagonal, confidence can be taken at its word. Numbers are images.")


def review(results: Results) -> Picture:
    accuracy = metrics.accuracy_after_review(results)
    axes = _axes("Cells reviewed, least confident first (%)", "Accuracy (%)")
    axes.plot([0, 100], [100 * accuracy[0], 100], "--", color="#999999", label="cells picked at random")
    axes.plot(np.linspace(0, 100, len(accuracy)), 100 * accuracy, color=_COLOURS[0], label="least confident first")
    axes.legend(frameon=False, loc="lower right")
    return _picture(axes, "Accuracy against share reviewed", "If the reviewer always gives the dataset's label.")


def learning(histories: Mapping[str, Sequence[History]], key: str, title: str) -> Picture:
    axes = _axes("Epoch", title)
    for (name, folds), style in zip(histories.items(), cycle(_STYLES)):
        for fold, history in enumerate(folds):
            values = [epoch.get(key, np.nan) for epoch in history]
            label, marker = None if fold else name, "." if len(values) < 4 else ""
            axes.plot(range(1, len(values) + 1), values, label=label, marker=marker, linewidth=1, alpha=0.75, **style)  # type: ignore[arg-type]
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False, fontsize=7)
    return _picture(axes, f"Learning curves: {title.lower()}", "One line per fold.")


def cost(points: Mapping[str, tuple[float, float]]) -> Picture:
    """`points` maps a run's name to its milliseconds a cell and its accuracy."""
    axes = _axes("Milliseconds a cell", "Accuracy (%)", 6.4)
    for (name, (milliseconds, accuracy)), colour, marker in zip(points.items(), cycle(_COLOURS), cycle("os^Dv")):
        axes.plot(milliseconds, 100 * accuracy, marker, color=colour, label=_plain(name))
    axes.set_xscale("log")
    axes.margins(0.2)
    costs = [milliseconds for milliseconds, _ in points.values()]
    axes.set_xlim(min(costs) / 4, max(costs) * 4)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False)
    return _picture(axes, "Accuracy against cost")
