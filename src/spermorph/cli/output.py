"""What several commands print, and how they end."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

ModelOption = Annotated[
    str | None, typer.Option("--model", metavar="MODEL", help="A model folder, or a bundled model. [default: screen]")
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, or folders to search.")]
Data = Annotated[str, typer.Argument(metavar="DATA", help="Class folders, a zip of them, a CSV, or the name smids.")]


def tell(message: str) -> None:
    typer.echo(message, err=True)


def finish(failures: Mapping[str, str]) -> None:
    """List the inputs that failed, and if there are any, end with status 1."""
    for path, cause in failures.items():
        tell(f"Failed: {path}: {cause}")
    if failures:
        raise typer.Exit(1)


def against_baseline(scores: Mapping[str, Any]) -> str:
    warning = ", which is no worse" if scores["accuracy"] <= scores["baseline"] else ""
    return f"baseline {scores['baseline']:.1%}{warning}"


def print_scores(scores: Mapping[str, Any], folder: Path) -> None:
    def accuracy(of: Mapping[str, Any]) -> str:
        low, high = of["accuracy_interval"]
        return f"{of['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}; {against_baseline(of)})"

    for name, of_label in scores["labels"].items():
        typer.echo(f"{name}: accuracy {accuracy(of_label)}")
    name = "All labels right" if scores["labels"] else "Accuracy"
    typer.echo(
        f"{name} {accuracy(scores)}, macro-F1 {scores['macro_f1']:.1%}, "
        f"on {scores['n']:,} {'synthetic ' * scores['synthetic']}images, grouped by {scores['grouped_by']}."
    )
    if scores["synthetic"]:
        typer.echo("Synthetic images are no evidence of accuracy on real cells.")
    if scores["protocol"] == "paper":
        typer.echo("Paper protocol: tuned on the reported folds, so the scores are optimistic.")
    typer.echo(f"Report: {folder / 'report.html'}")
