"""A laboratory's commands: from photographs to a signed report."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import spermorph
from spermorph.cli.output import ModelOption, OutFolder, Paths, finish

app = typer.Typer()


def print_report(report: Mapping[str, Any], folder: Path) -> None:
    lines = [
        f"{report['cells_scored']:,} {'synthetic ' * report['synthetic']}cells scored in {report['fields']:,} images."
    ]
    lines += ["No cells in {field}: {reason}".format(**empty) for empty in report["fields_without_cells"]]
    lines += [f"Counted once: {name} is {reason}" for name, reason in report["repeated_fields"].items()]
    if report["status"] == "withheld":
        lines += [f"No figure. {report['withheld_because']}", report["next_step"]]
    else:
        low, high = report["interval"]
        lines.append(
            f"{report['measure'].capitalize()}: {report['percent_normal']}% "
            f"(95% interval {low} to {high}%), {report['status']}."
        )
    if report["cells_scored"] and not report["enough_cells"]:
        lines.append("That is fewer than the 200 cells required. Add fields.")
    typer.echo("\n".join([*lines, f"Report: {folder / 'report.html'}"]))


@app.command()
def analyze(
    paths: Paths,
    out: Annotated[
        Path, typer.Option(metavar="SAMPLE", help="The sample's folder. An existing sample gains the fields.")
    ],
    model: ModelOption = None,
    crops: Annotated[bool, typer.Option("--crops", help="Each image is one cell, not a field.")] = False,
    um_per_pixel: Annotated[
        float | None, typer.Option(metavar="X", help="The scale. Without it, sizes are in pixels.")
    ] = None,
) -> None:
    """Find, measure and classify the cells in photographs of a smear."""
    from spermorph.lab.analysis import sources_in

    def count(done: int, total: int) -> None:
        typer.echo(f"\r{done:,} of {total:,} images", nl=done == total, err=True)

    found = spermorph.analyze(paths, out, model, crops, um_per_pixel, count if sys.stderr.isatty() else None)
    print_report(found, out)
    # The report also lists what failed in earlier calls, which is no fault of this one.
    given = dict(sources_in(paths)) if found["unreadable"] else {}
    finish({name: cause for name, cause in found["unreadable"].items() if name in given})


@app.command()
def report(
    sample: Annotated[Path, typer.Argument(metavar="SAMPLE")],
    sign: Annotated[str | None, typer.Option(metavar="NAME", help="Sign the report off, which makes it final.")] = None,
) -> None:
    """Rebuild a sample's report after corrections."""
    print_report(spermorph.report(sample) if sign is None else spermorph.sign_off(sample, sign), sample)


@app.command()
def adapt(
    sources: Annotated[
        list[Path], typer.Argument(metavar="SAMPLE|DATA...", help="Reviewed samples, or labelled crops.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new model's folder.")],
    model: ModelOption = None,
) -> None:
    """Make a model a laboratory's own."""
    scores = spermorph.adapt(sources, out, model)
    cells = f"{scores['n']:,} {'synthetic ' * scores['synthetic']}cells"
    typer.echo(f"Normal against abnormal on {cells}, cross-validated by {scores['grouped_by']}:")
    for when in ("before", "after"):
        found = "" if scores[when]["sensitivity"] is None else f"{scores[when]['sensitivity']:.1%} of normal and "
        typer.echo(
            f"  {when}: agrees on {scores[when]['agreement']:.1%}; "
            f"calls {found}{scores[when]['false_normal']:.1%} of abnormal cells normal"
        )
    if scores["automatic"]:
        typer.echo("It is precise enough to give an automatic percent normal.")
    else:
        typer.echo(
            f"It ranks cells for review but gives no automatic percent normal: {scores['withheld_because']}. "
            "Review more samples."
        )
    typer.echo(f"Model: {out}")
    finish(scores["unreadable"])


@app.command()
def dataset(samples: Annotated[list[Path], typer.Argument(metavar="SAMPLE...")], out: OutFolder) -> None:
    """Write reviewed cells as a dataset for train, grouped by sample."""
    typer.echo(f"Dataset: {spermorph.dataset(samples, out)}")


@app.command()
def serve(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Holds the samples.")] = Path("samples"),
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535)] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any other than this computer's own needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="SPERMORPH_TOKEN", metavar="TEXT", help="What every client must show.")
    ] = None,
) -> None:
    """Analyze, review and sign off samples in the browser."""
    from spermorph.web.server import serve as start

    start(folder, port, host, token, typer.echo)
