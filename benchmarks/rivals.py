"""Speed as a ratio to the usual way of doing the same work, both measured in this run.

python -m benchmarks.rivals SCRATCH [SECTION...]
"""

import os
import resource
import sys
import time

import numpy as np
import torch
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from support import COMMAND, FIELDS
from torchvision import datasets, transforms

import spermorph
from benchmarks.common import measured, real_crops, run_sections, seconds_of, smids_folder, vacant
from spermorph.data.dataset import open_dataset
from spermorph.ensemble import svm
from spermorph.recipes.load import load_recipe
from spermorph.runs import Run
from spermorph.training import dispatch
from spermorph.training.design import design_run
from spermorph.training.networks import Classifier
from spermorph.training.pixels import cut_all

EPOCHS = 3


def usual_epochs(folder, settings):
    """Images a second with ImageFolder, DataLoader, torchvision's transforms and float32, at the best worker count."""
    augmentation = [
        transforms.Resize((settings.size,) * 2),
        transforms.RandomHorizontalFlip(),
        transforms.RandomAffine(12, (0.04, 0.04), (0.9, 1.1)),
        transforms.ColorJitter(0.1, 0.2, 0.2),
        transforms.PILToTensor(),
    ]
    images, network = datasets.ImageFolder(folder, transforms.Compose(augmentation)), Classifier(settings, 3).train()
    optimizer = torch.optim.AdamW(network.parameters())

    def epoch(workers):
        for pixels, labels in torch.utils.data.DataLoader(images, settings.batch, True, num_workers=workers):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network.logits([pixels.float()]), labels).backward()
            optimizer.step()

    return len(images) / min(seconds_of(epoch, workers) for workers in (0, 1, os.cpu_count()))


def training(scratch):
    """Ours runs a job on each core, as `train` does. A whole job also cuts the views and classifies every image."""
    data = smids_folder(scratch)
    recipe = load_recipe("quick", {"epochs": EPOCHS, "view": "whole", "flips": False})
    run = Run(vacant(scratch / "run"), design_run(open_dataset(data), recipe, 3, 0))
    (member,) = run.members.values()
    usual = usual_epochs(next(data.rglob("*.bmp")).parents[1], member.settings)
    tasks, ticks = [dispatch.Task(split.name, member.name) for split in run.folds[:2]], []

    def ours():
        cut_all(run.dataset, run.design.hashes, run.wanted_views, run.views)
        stage = dispatch.locally(run, [torch.device("cpu")], lambda _, done: done and ticks.append(time.perf_counter()))
        assert not any(error for _, error in stage(tasks))

    seconds = seconds_of(ours)
    images, batch = len(ticks) * member.settings.batch, member.settings.batch
    epochs, whole = (images - batch * len(tasks)) / (max(ticks) - min(ticks)), images / seconds
    print(f"training, images a second: the usual loop {usual:.0f}; our epochs {epochs:.0f}, {epochs / usual:.1f} times")
    print(f"whole jobs of {EPOCHS} epochs {whole:.0f}, {whole / usual:.1f} times")


def paper_milliseconds(recipe, extra=()):
    """A cell through a paper's networks alone, in plain PyTorch with random weights."""
    members, total = load_recipe(recipe).members, 0
    for name, settings in members.items():
        network, pixels = Classifier(settings, 18, load=False).eval(), torch.zeros(2, 3, settings.size, settings.size)
        with torch.inference_mode():
            best = min(seconds_of(network.logits, [pixels]) for _ in range(2))
        total += (1 + (name in extra)) * 1000 * best / len(pixels)
    return total


def prediction(scratch):
    folder, count = real_crops(scratch, 10_000), 10_000
    ours = measured(*COMMAND, "predict", folder, "--out", scratch / "ours.csv")[0]
    usual = measured(sys.executable, "-m", "benchmarks.usual_predict", folder, scratch / "usual.csv")[0]
    print(f"predict, {count:,} files: ours {ours:.1f} s, the usual loop {usual:.1f} s, {usual / ours:.1f} times")
    smear = measured(*COMMAND, "analyze", *FIELDS[:30], "--out", vacant(scratch / "sample"))[0]
    cells = spermorph.open_sample(scratch / "sample").summary()["cells_scored"]
    print(
        f"ours, files to CSV: {count / ours:.0f} cells a second; 30 fields of {cells} cells to a report: {smear:.1f} s"
    )
    # The two-stage system runs its splitter's architecture twice: as the splitter, and as a specialist.
    for recipe, extra in (("two-stage", ["vit-large-21k"]), ("fusion", [])):
        each = paper_milliseconds(recipe, extra)
        print(
            f"{recipe}: {each:.0f} ms a cell, {each * count / ours / 1000:.0f} times predict, "
            f"{each * cells / smear / 1000:.0f} times analyze"
        )


def support_vectors(scratch, cells=14_800, width=3840, classes=18):
    """Synthetic features: classes that overlap in 32 directions, spread over the paper's width."""
    rng, tested = np.random.default_rng(0), cells // 4
    labels = rng.integers(classes, size=cells + tested)
    hidden = 0.8 * rng.normal(size=(classes, 32))[labels] + rng.normal(size=(len(labels), 32))
    features = np.maximum(hidden @ rng.normal(size=(32, width)) + rng.normal(size=(len(labels), width)), 0)
    features = ((features - features.mean(axis=0)) / features.std(axis=0)).astype(np.float32)
    train, test, found = features[:cells], features[cells:], {}

    def ours():
        matrix = svm.kernel_matrix(train, train, "rbf", 1 / width)
        return svm.decision(svm.solve(matrix, train, labels[:cells], classes, 1.0, 1 / width), test, "rbf").argmax(1)

    def usual():
        return OneVsRestClassifier(SVC(gamma=1 / width)).fit(train, labels[:cells]).predict(test)

    mine = seconds_of(lambda: found.update(ours=ours()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    print(
        f"SVM, {cells:,} by {width:,}: ours {mine:.1f} s, {peak:.1f} GB, {np.mean(found['ours'] == labels[cells:]):.1%}"
    )
    theirs = seconds_of(lambda: found.update(usual=usual()))
    same = np.mean(found["ours"] == found["usual"])
    print(f"scikit-learn {theirs:.0f} s, {theirs / mine:.1f} times; {same:.2%} of {tested:,} labels are the same")


if __name__ == "__main__":
    run_sections({"svm": support_vectors, "training": training, "prediction": prediction})
