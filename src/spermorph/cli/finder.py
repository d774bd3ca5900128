"""Commands that outline and measure cells, and that train the finder which does so."""

from pathlib import Path
from typing import Annotated

import typer

import spermorph
from spermorph.cli.output import OutFolder, Paths, finish

app = typer.Typer()

FinderOption = Annotated[
    Path | None, typer.Option("--finder", metavar="DIR", help="A folder from train-finder. [default: the bundled one]")
]


@app.command()
def measure(
    paths: Paths,
    out: OutFolder,
    crops: Annotated[bool, typer.Option("--crops", help="Each image shows one cell.")] = False,
    um_per_pixel: Annotated[str | None, typer.Option(metavar="X", help="The scale, for sizes in µm.")] = None,
    finder: FinderOption = None,
) -> None:
    """Outline and measure every cell, with no sample and no classifier."""
    done = spermorph.measure(paths, out, crops, um_per_pixel, finder)
    typer.echo(f"{done.cells:,} cells measured in {done.images:,} images, and {done.excluded:,} set aside.")
    for name, reason in done.without_cells.items():
        typer.echo(f"No cells in {name}: {reason}")
    for name, length in done.other_magnification.items():
        typer.echo(
            f"Another magnification in {name}: its heads are {length:.0f} px long, and not {done.head_length:.0f}. "
            "The given scale is not used for it."
        )
    typer.echo(f"Table: {out / 'cells.csv'}")
    finish(done.unreadable)


@app.command()
def train_finder(
    out: OutFolder,
    outlined: Annotated[
        list[Path] | None, typer.Argument(metavar="[OUTLINED_FIELDS]...", help="Images with LabelMe outlines.")
    ] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Steps for each network. [default: by device]")] = None,
    batch: Annotated[int | None, typer.Option(metavar="N", help="Tiles in a step. [default: by device]")] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Decides the drawings and the first weights.")] = 0,
    device: Annotated[str, typer.Option(metavar="D", help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
) -> None:
    """Train a finder on drawn smears, and on your own outlines if you give any."""
    folder = spermorph.train_finder(out, outlined or (), steps, batch, seed, device)
    typer.echo(f"Finder: {folder}")
