"""Commands that classify crops of single cells."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import spermorph
from spermorph.cli.output import ModelOption, OutFolder, Paths, finish, tell

if TYPE_CHECKING:
    from spermorph.inference.model import Prediction

app = typer.Typer()


@app.command()
def predict(
    paths: Paths,
    model: ModelOption = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv or .json file. [default: print CSV]")] = None,
) -> None:
    """Classify crops, with a row for each."""
    from spermorph.imaging.search import require_images
    from spermorph.inference.model import UNFAMILIAR
    from spermorph.inference.rows import print_predictions, write_predictions

    loaded = spermorph.load_model(model)
    require_images(paths)
    failures: dict[str, str] = {}
    tally: Counter[str] = Counter()

    def rows() -> Iterator["Prediction"]:
        for row in loaded.iter_predict(paths):
            if row.error:
                failures[row.path] = row.error
            tally.update(
                cells=int(not row.error), review=int(bool(row.review)), unfamiliar=int(UNFAMILIAR in row.review)
            )
            yield row

    if out:
        write_predictions(loaded, rows(), out)
    else:
        print_predictions(loaded, rows(), sys.stdout)
    tell(f"Classified {tally['cells']:,} with {loaded.manifest.identity}; {tally['review']:,} to review.")
    if tally["unfamiliar"] > tally["cells"] / 4:
        tell(f"{tally['unfamiliar']:,} are {UNFAMILIAR}, and their labels cannot be relied on. See spermorph adapt.")
    if loaded.manifest.data.synthetic:
        tell("This model was trained on synthetic cells.")
    finish(failures)


@app.command()
def explain(paths: Paths, out: OutFolder, model: ModelOption = None) -> None:
    """Show which part of each cell decided its class."""
    from spermorph.imaging.search import require_images

    require_images(paths)
    explanations = spermorph.explain(paths, model, out)
    typer.echo(f"Report: {out / 'report.html'}")
    finish({e.prediction.path: e.prediction.error for e in explanations if e.prediction.error})
