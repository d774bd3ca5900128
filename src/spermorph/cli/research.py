"""A researcher's commands: data, training and evaluation."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import spermorph
from spermorph.cli.laboratory import print_report
from spermorph.cli.output import Data, OutFolder, against_baseline, finish, print_scores

app = typer.Typer()

Seed = Annotated[int, typer.Option(metavar="S", help="Fixes every random draw.")]
_LISTED = 10


@app.command()
def demo(out: OutFolder = Path("spermorph-demo")) -> None:
    """Draw synthetic cells, train on them, and report on a synthetic smear."""
    done = spermorph.demo(out)
    print_scores(done.metrics, done.run)
    typer.echo(f"Predictions for new synthetic cells: {done.predictions}")
    typer.echo("A synthetic smear, with its known answer entered as the review:")
    print_report(done.report, done.sample)


@app.command()
def synth(
    out: OutFolder,
    cells: Annotated[int | None, typer.Option(metavar="N", help="Crops. [default: 1800, or 0 with --fields]")] = None,
    fields: Annotated[int, typer.Option(metavar="N", help="Whole fields.")] = 0,
    seed: Seed = 0,
) -> None:
    """Draw synthetic cells of all 18 classes in three stains."""
    typer.echo(f"Synthetic images: {spermorph.synth(out, cells, fields, seed)}")


@app.command()
def inspect(
    data: Data, as_json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False
) -> None:
    """Show a dataset's classes, sizes, unreadable files and duplicates."""
    found = spermorph.inspect(data)
    if as_json:
        typer.echo(json.dumps(found, indent=1))
        finish(found["unreadable"])
        return
    kinds = "with any of {} labels" if found["several_labels"] else "in {} classes"
    lines = [f"{found['n']:,} {'synthetic ' * found['synthetic']}images {kinds.format(len(found['classes']))}"]
    lines += [f"  {name:<20} {count:>7,}" for name, count in found["classes"].items()]
    lines += [
        "{}: {min} to {max} px, median {median}".format(side.title(), **found[side]) for side in ("width", "height")
    ]
    lines.append(f"Patients: {found['patients'] or 'not named, so folds are by image'}")
    for key in filter(found.get, ("stains", "folds")):
        lines.append(f"{key.title()}: " + ", ".join(f"{name} ({count:,})" for name, count in found[key].items()))
    lines += _annotators(found["annotators"]) if found["annotators"] else []
    lines.append(f"Groups with equal pixels: {len(found['duplicates'])}, each kept on one side of every split")
    lines += ["  " + " = ".join(group) for group in found["duplicates"][:_LISTED]]
    lines.append(f"Groups with conflicting labels: {len(found['conflicts'])}")
    lines += [
        "  " + " = ".join("{path} [{label}]".format(**i) for i in group) for group in found["conflicts"][:_LISTED]
    ]
    lines.append(f"Unreadable files: {len(found['unreadable'])}")
    if len(found["duplicates"]) > _LISTED:
        lines.append("--json lists every group.")
    typer.echo("\n".join(lines + found["notes"]))
    finish(found["unreadable"])


def _annotators(found: dict[str, Any]) -> list[str]:
    lines = [f"Annotators: {', '.join(found['names']) or 'not named'}"]
    if found["unanimous"] is not None:
        lines.append(f"  All agree on {found['unanimous']:.1%} of the images that several saw")
    for pair in found["pairs"]:
        kappa = (
            ""
            if pair["kappa"] is None
            else ", kappa {:.2f} ({:.2f} to {:.2f})".format(pair["kappa"], *pair["interval"])
        )
        about = f", {pair['label']}" if pair["label"] else ""
        lines.append(f"  {pair['first']} and {pair['second']}{about}: {pair['agreed']:.1%} of {pair['n']:,}{kappa}")
    return lines


@app.command()
def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder. The same command resumes it.")],
    recipe: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE",
            help="quick, best, best-large, two-stage, two-stage-small, fusion, fusion-small, a file or a run.",
        ),
    ] = "quick",
    folds: Annotated[int, typer.Option(metavar="N", help="1 makes a single split. The data's own folds are kept.")] = 5,
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe.")] = None,
    seed: Seed = 0,
    device: Annotated[str, typer.Option(metavar="D", help="auto, cpu, cuda (all GPUs), cuda:N or mps.")] = "auto",
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run the jobs on.")] = None,
    training_seed: Annotated[
        int | None, typer.Option(metavar="S", help="Other draws for the networks, on the same folds. [default: --seed]")
    ] = None,
) -> None:
    """Cross-validate a recipe, then leave a report and a deployable model."""
    from spermorph.recipes.load import parse_overrides

    overrides = parse_overrides(changes or [])
    scores = spermorph.train(data, out, recipe, folds, overrides, seed, device, cluster, training_seed=training_seed)
    print_scores(scores, out)
    typer.echo(f"Model: {out / 'model'}")
    finish(scores["unreadable"])


@app.command()
def evaluate(
    source: Annotated[str, typer.Argument(metavar="RUN|MODEL")],
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help="Labelled images to test a model on.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where a model's report goes.")] = None,
) -> None:
    """Rebuild a run's report, or test a model on other labelled images."""
    scores = spermorph.evaluate(source, data, out)
    print_scores(scores, out or Path(source))
    if data:
        typer.echo("\n".join([f"Unlike the training images: {scores['unfamiliar']:.1%}", *scores["notes"]]))
        finish(scores["unreadable"])


@app.command()
def compare(runs: Annotated[list[Path], typer.Argument(metavar="RUN RUN|CSV...")], out: OutFolder) -> None:
    """Compare runs that have the same folds, and predictions made elsewhere on them."""
    comparison = spermorph.compare(runs, out)
    for name, scores in comparison["runs"].items():
        caveats = (" (synthetic)" if scores["synthetic"] else "") + (
            " (paper protocol)" if scores["protocol"] == "paper" else ""
        )
        what = "all labels right" if scores["labels"] else "accuracy"
        accuracy = f"{what} {scores['accuracy']:.1%} ({against_baseline(scores)})"
        typer.echo(f"{name}: {accuracy}, macro-F1 {scores['macro_f1']:.1%}{caveats}")
    for name, seeds in comparison["seeds"].items():
        typer.echo("{}: mean {mean:.1%}, standard deviation {deviation:.1%}".format(name, **seeds["accuracy"]))
    typer.echo(f"Report: {out / 'report.html'}")


@app.command()
def export(
    run: Annotated[Path, typer.Argument(metavar="RUN")],
    out: OutFolder,
    fold: Annotated[str | None, typer.Option(metavar="K", help="[default: the deployed fit]")] = None,
    stain: Annotated[str | None, typer.Option(metavar="NAME", help="That stain's own student.")] = None,
) -> None:
    """Write one fold's networks as a model."""
    typer.echo(f"Model: {spermorph.export(run, out, fold, stain)}")
