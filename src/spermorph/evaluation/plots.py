"""The reports' figures. They use Matplotlib's objects and never pyplot, so they need no screen and no global state."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from spermorph.evaluation import metrics
from spermorph.evaluation.results import Results
from spermorph.labels import Indices
from spermorph.page import data_address

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_STYLES = [{"linestyle": line, "color": colour} for line, colour in product(("-", "--", ":"), _COLOURS)]

# Journals refuse Type 3 fonts. The salt makes the same figure the same file.
_FILES: Any = {"pdf.fonttype": 42, "svg.hashsalt": "spermorph"}

History = Sequence[Mapping[str, float]]


@dataclass(frozen=True)
class Plot:
    """A figure in both of its formats."""

    title: str
    svg: bytes
    pdf: bytes
    note: str = ""

    @property
    def source(self) -> str:
        """A data address, so that a page stands alone."""
        return data_address(self.svg, "svg+xml")


def _plain(text: str) -> str:
    """A user's name for a class, kept from being read as mathematics or as a hidden legend entry."""
    return text.replace("$", r"\$").lstrip("_")


def _axes(x: str, y: str, width: float = 5.2, height: float = 4.0) -> Axes:
    axes = Figure((width, height), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plot(axes: Axes, title: str, note: str = "") -> Plot:
    figure, svg, pdf = axes.get_figure(root=True), io.BytesIO(), io.BytesIO()
    assert figure is not None
    # A class name may lack glyphs in the font.
    with warnings.catch_warnings(action="ignore", category=UserWarning), matplotlib.rc_context(_FILES):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Plot(title, svg.getvalue(), pdf.getvalue(), note)


def confusion(matrix: Indices, names: Sequence[str], title: str = "Confusion matrix", note: str = "") -> Plot:
    side = max(4.0, min(2.4 + 0.34 * len(names), 14))
    axes = _axes("Predicted", "True", side * 1.3 if len(names) < 8 else side, side)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    labels = [_plain(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), labels)
    for row, column in np.argwhere(matrix):
        colour = "white" if shares[row, column] > 0.55 else "black"
        size = 10 if len(names) < 8 else 7
        axes.text(column, row, matrix[row, column], ha="center", va="center", color=colour, size=size, in_layout=False)
    return _plot(axes, title, f"{note} Counts of images; the shade is the share of the true class.".strip())


def _curves(results: Results, x: str, y: str, curve: Callable[[Any, Any], Any], drawstyle: str = "default") -> Axes:
    """A curve for each class that some images have and some lack."""
    many = len(results.classes) > 7
    axes = _axes(x, y, *((7.2, 4.8) if many else ()))
    for name, has, shares, style in zip(results.classes, results.has.T, results.probabilities.T, cycle(_STYLES)):
        if has.any() and not has.all():
            axes.plot(*curve(has, shares), label=_plain(name), linewidth=1.3, drawstyle=drawstyle, **style)  # type: ignore[arg-type]
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if axes.lines:
        beside: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if many else {"loc": "best"}
        axes.legend(frameon=False, fontsize=8, **beside)
    return axes


def roc(results: Results) -> Plot:
    from sklearn.metrics import roc_curve

    axes = _curves(results, "False positive rate", "True positive rate", lambda *scored: roc_curve(*scored)[:2])
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=0.8)
    return _plot(axes, "ROC curves", "Each class against the rest.")


def precision_recall(results: Results) -> Plot:
    from sklearn.metrics import precision_recall_curve

    def curve(has: Any, shares: Any) -> tuple[Any, Any]:
        precision, recall, _ = precision_recall_curve(has, shares, drop_intermediate=True)
        return recall, precision

    axes = _curves(results, "Recall", "Precision", curve, "steps-post")
    return _plot(axes, "Precision-recall curves", "Each class against the rest.")


def calibration(results: Results) -> Plot:
    axes, labels = _axes("Confidence", "Accuracy"), results.by_label()
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=0.8)
    for (name, question), style in zip((labels or {"": results}).items(), cycle(_STYLES)):
        cells, confidence, accuracy = metrics.reliability(question)
        axes.plot(confidence, accuracy, marker="o", label=_plain(name), **style)  # type: ignore[arg-type]
        for count, x, y in zip(cells, confidence, accuracy, strict=True) if not labels else ():
            axes.annotate(f"{count:.0f}", (x, y), (0, 7), textcoords="offset points", ha="center", size=8)
    if labels:
        axes.legend(frameon=False, fontsize=8, ncols=1 + (len(labels) > 7))
    note = "On the diagonal, confidence can be taken at its word." + (" Numbers are images." if not labels else "")
    return _plot(axes, "Calibration", note)


def review(results: Results) -> Plot:
    accuracy = metrics.accuracy_after_review(results)
    axes = _axes("Cells reviewed, least confident first (%)", "Accuracy (%)")
    axes.plot([0, 100], [100 * accuracy[0], 100], "--", color="#999999", label="cells picked at random")
    axes.plot(np.linspace(0, 100, len(accuracy)), 100 * accuracy, color=_COLOURS[0], label="least confident first")
    axes.legend(frameon=False, loc="lower right")
    return _plot(axes, "Accuracy against share reviewed", "If the reviewer always gives the dataset's label.")


def learning(histories: Mapping[str, Sequence[History]], key: str, title: str) -> Plot:
    axes = _axes("Epoch", title)
    for (name, folds), style in zip(histories.items(), cycle(_STYLES)):
        for fold, history in enumerate(folds):
            values = [epoch.get(key, np.nan) for epoch in history]
            label, marker = None if fold else _plain(name), "." if len(values) < 4 else ""
            axes.plot(range(1, len(values) + 1), values, label=label, marker=marker, linewidth=1, alpha=0.75, **style)  # type: ignore[arg-type]
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False, fontsize=7)
    return _plot(axes, f"Learning curves: {title.lower()}", "One line per fold.")


def cost(points: Mapping[str, tuple[float, float]]) -> Plot:
    """`points` maps a run's name to its milliseconds a cell and its accuracy."""
    axes = _axes("Milliseconds a cell", "Accuracy (%)", 6.4)
    for (name, (milliseconds, accuracy)), colour, marker in zip(points.items(), cycle(_COLOURS), cycle("os^Dv")):
        axes.plot(milliseconds, 100 * accuracy, marker, color=colour, label=_plain(name))
    axes.set_xscale("log")
    axes.margins(0.2)
    costs = [milliseconds for milliseconds, _ in points.values()]
    axes.set_xlim(min(costs) / 4, max(costs) * 4)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.legend(frameon=False)
    return _plot(axes, "Accuracy against cost")
