"""A researcher's way from a run to a paper: folds, others' predictions, seeds, notebooks, figures and LaTeX."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import cli, put, rows

import spermorph
from spermorph.cli.output import print_scores
from spermorph.evaluation import metrics, plots
from spermorph.evaluation.fold_table import read_predictions
from spermorph.evaluation.paper import write_for_a_paper
from spermorph.evaluation.results import pooled
from spermorph.page import Table, render
from spermorph.runs import Run

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def compiled(folder):
    import pypdfium2

    options = ["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
    done = subprocess.run(["pdflatex", *options, "report.tex"], cwd=folder, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(folder / "report.pdf"))


def test_the_folds_are_written_as_the_run_uses_them(run):
    table, opened = rows(run / "folds.csv"), Run.open(run)
    for split in opened.design.splits:
        parts = np.array([row[f"split_{split.name}"] for row in table])
        assert all(
            np.array_equal(np.flatnonzero(parts == part), getattr(split, part)) for part in ("train", "tune", "test")
        )
    assert {row["path"]: row["fold"] for row in table} == {
        row["path"]: row["fold"] for row in rows(run / "predictions.csv")
    }


@pytest.fixture
def theirs(run):
    """Another program's answers, which always say Normal."""
    return spermorph.open_report(run).folds.assign(prediction="normal").sample(frac=1, random_state=0)


def test_predictions_from_elsewhere_are_compared_and_one_at_the_baseline_is_called_so(run, theirs, tmp_path):
    theirs.to_csv(tmp_path / "lazy.csv")
    done = cli("compare", run, tmp_path / "lazy.csv", "--out", tmp_path / "out")
    assert "lazy: accuracy 33.3% (baseline 33.3%, which is no worse)" in done.stdout
    report = spermorph.open_report(tmp_path / "out")
    assert report.tables["scores"].loc["lazy", "MCC"] == 0 and report.tables["paired-tests"].iloc[0]["Points"] > 10
    assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count(
        "No better than the baseline: lazy"
    ) == 1


def test_a_runs_own_probabilities_under_longer_paths_give_its_labels(run, crops):
    results, table = pooled(Run.open(run)), spermorph.open_report(run).predictions.drop(columns="label")
    table["path"] = [str(crops / path).replace("/", "\\") for path in table["path"]]
    assert np.array_equal(read_predictions(table[::-1], results).labels, results.labels)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table[1:], "1 of the 120 test images have no row"),
        (lambda table: pd.concat([table, table[:1]]), "is on lines"),
        (lambda table: table.assign(fold=1), "but the run tests"),
        (lambda table: table.assign(prediction=2), "has the label '2'"),
        (lambda table: table.assign(label=table["truth"]), "could each be the label"),
        (lambda table: table.drop(columns="prediction"), "no column label, and no p_Normal"),
        (lambda table: table.assign(path="elsewhere.png"), "which is not in the run"),
    ],
)
def test_predictions_that_do_not_fit_the_folds_are_refused(run, theirs, spoil, cause, tmp_path):
    with pytest.raises(spermorph.SpermorphError, match=cause):
        spermorph.compare({"ours": run, "theirs": spoil(theirs)}, tmp_path)


def test_training_seeds_share_the_folds_and_are_summed_up(run, crops, tiny_recipe, theirs, tmp_path):
    again = spermorph.train(crops, tmp_path / "again", tiny_recipe, folds=2, training_seed=1)
    assert rows(tmp_path / "again" / "folds.csv") == rows(run / "folds.csv")
    assert rows(tmp_path / "again" / "predictions.csv") != rows(run / "predictions.csv")
    found = spermorph.compare([run, tmp_path / "again", theirs], tmp_path / "out")
    both = [spermorph.open_report(run).metrics["accuracy"], again["accuracy"]]
    assert found["seeds"]["tiny (2 seeds)"]["accuracy"] == pytest.approx(
        {"mean": np.mean(both), "deviation": np.std(both, ddof=1)}
    )
    assert [pair["difference"] for pair in found["pairs"]] == pytest.approx([np.mean(both) - 1 / 3])
    differences = spermorph.open_report(tmp_path / "out").tables["how-the-runs-differ"]
    assert differences.to_dict("index") == {"training_seed": {"tiny": 0, "again": 1}}


def test_the_methods_name_the_network_and_its_settings(run):
    methods = spermorph.open_report(run).methods
    expected = "120 synthetic images", "2 stratified folds", "test_resnet", "32 px", "15 epochs", "rate of 0.003"
    assert [words for words in expected if words not in methods] == []


@needs_latex
def test_a_runs_report_compiles_with_every_table_and_figure(run, tmp_path):
    report = spermorph.open_report(shutil.copytree(run, tmp_path / "run"))
    text = compiled(report.folder)
    assert "precision-recall-curves" in report.figures and "<svg" in report.figures["roc-curves"]._repr_svg_()
    assert f"Figure {len(report.figures)}:" in text and f"Table {len(report.tables)}:" in text
    assert f"{100 * report.metrics['accuracy']:.1f}" in text and "The images are synthetic." in text


@needs_latex
def test_a_users_names_stay_text_in_latex_and_csv(tmp_path):
    names = [r"\input{missing}", "[a_b] 5% & #1", "*$x^2$ ~ é", "=1+1"]
    table = Table("Names: a/b", ["Name", "Gain"], [[name, "-1.5"] for name in names], "--set x")
    write_for_a_paper(tmp_path, [table, plots.confusion(np.eye(4, dtype=int), names)], "100% of {it}", "")
    assert "input{missing}" in compiled(tmp_path)
    assert rows(tmp_path / "tables" / "names-a-b.csv")[3] == {"Name": "'=1+1", "Gain": "-1.5"}


def test_a_second_report_replaces_the_firsts_files_and_keeps_the_users(tmp_path):
    put(tmp_path / "tables" / "mine.csv", "mine")
    for title in ("First", "Second"):
        write_for_a_paper(tmp_path, [Table(title, ["a"], [["b"]])], "", "")
    assert {file.name for file in (tmp_path / "tables").iterdir()} == {"mine.csv", "second.csv", "second.tex"}


def test_a_run_below_the_baseline_says_so(run, capsys):
    results = pooled(Run.open(run))
    scores = spermorph.open_report(run).metrics | metrics.headline(replace(results, labels=(results.truth + 1) % 3))
    print_scores(scores, run)
    assert "baseline 33.3%, which is no worse" in capsys.readouterr().out
    assert "No better than the baseline" in render(
        "evaluation.html", title="", scores=scores, spread="", sections=[], gallery=[]
    )


def test_a_notebooks_types_give_the_files_answers(run, crops):
    model, paths = spermorph.load_model(run), sorted(crops.rglob("*.png"))[::30]
    expected, pictures = model.predict(paths), [Image.open(path) for path in paths]
    assert [cell.probabilities for cell in model.predict(pictures)] == [cell.probabilities for cell in expected]
    assert model.predict(pictures[0].convert("RGBA"))[0].probabilities == expected[0].probabilities
    frame = model.predict_frame(pd.DataFrame({"path": paths}, index=[9, 7, 5, 3]))
    assert frame["label"].to_dict() == dict(zip([9, 7, 5, 3], (cell.label for cell in expected), strict=True))


def test_embeddings_are_the_features_that_were_trained(run, crops):
    opened = Run.open(run)
    split = opened.split()
    found = spermorph.load_model(run).embed([crops / opened.dataset.items[row].path for row in split.tune])
    assert found == pytest.approx(opened.output(split, "net", "features")[split.tune], abs=1e-3)
    with pytest.raises(spermorph.SpermorphError, match=r"missing\.png"):
        spermorph.load_model(run).embed([crops / "missing.png"])


@pytest.mark.parametrize(
    "call",
    [
        lambda run: spermorph.load_model(run).predict(None),
        lambda run: spermorph.load_model(run).predict(b"\x89PNG"),
        lambda run: spermorph.load_model(run).predict([{"path": "a.png"}]),
        lambda run: spermorph.load_model(3),
        lambda run: spermorph.inspect(["a.png"]),
        lambda run: spermorph.train(np.zeros((4, 8, 8)), run.parent / "never"),
        lambda run: spermorph.train(run, None),
        lambda run: spermorph.train(run, run.parent / "never", recipe={"epochs": 1}),
        lambda run: spermorph.train(run, run.parent / "never", overrides=["epochs=1"]),
        lambda run: spermorph.evaluate({"accuracy": 1}),
        lambda run: spermorph.compare([run, {"accuracy": 1}], run.parent / "never"),
    ],
)
def test_a_wrong_type_is_named(run, call):
    with pytest.raises(spermorph.SpermorphError, match=r"(not|as) (NoneType|bytes|dict|int|list|ndarray)"):
        call(run)
