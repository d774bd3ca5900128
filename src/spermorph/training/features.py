"""Fitting feature classifiers on one split's stored features."""

from collections import OrderedDict
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from spermorph.data.folds import Rows, Split
from spermorph.ensemble import forest, svm
from spermorph.ensemble.calibration import Arrays
from spermorph.ensemble.classifiers import FeatureClassifier, fit_scale, standardised
from spermorph.files import write_arrays
from spermorph.labels import Floats
from spermorph.recipes.schema import Fusion
from spermorph.runs import Run
from spermorph.training.networks import SEEDING

_BATCH = 128


class Attention(nn.Module):
    """Equations 5 to 7: a sigmoid gate on the features, then one linear layer."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.gate, self.final = nn.Linear(width, width), nn.Linear(width, classes)

    def forward(self, features: Tensor) -> Tensor:
        return self.final(self.gate(features).sigmoid() * features)  # type: ignore[no-any-return]


def fit_layers(layers: nn.Module, features: Floats, labels: Rows, steps: int, seed: int) -> Arrays:
    """Train small layers on frozen features, on the CPU so that a refit gives the same arrays."""
    inputs, targets = torch.from_numpy(features), torch.from_numpy(labels)
    optimizer = torch.optim.AdamW(layers.parameters(), 1e-3, weight_decay=0.05, fused=True)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    draws = torch.randint(len(labels), (steps, min(_BATCH, len(labels))), generator=torch.Generator().manual_seed(seed))
    for batch in draws:
        optimizer.zero_grad()
        nn.functional.cross_entropy(layers(inputs[batch]), targets[batch], label_smoothing=0.1).backward()
        optimizer.step()
        cosine.step()
    return {name: value.numpy() for name, value in layers.state_dict().items()}


class FeatureFitter:
    """Holds one split's features, so that no classifier can mix the networks of two folds."""

    def __init__(self, run: Run, split: Split) -> None:
        self.settings, self.split, self.labels = run.recipe.fusion or Fusion(), split, run.labels
        self.classes, self.seed = len(run.classes), run.design.training_seed % 2**32
        self.features = cache(lambda member: run.features(split, member))
        self._reduction = cache(self._fit_reduction)

    def fit(self, classifier: FeatureClassifier) -> Arrays:
        arrays: Arrays = {}
        for member in classifier.members if classifier.reduced else []:
            arrays |= self._reduction(member)
        joined = classifier.joined(arrays, self.features)
        arrays |= fit_scale(joined[self.split.train])
        train, tune = (standardised(joined[rows], arrays) for rows in (self.split.train, self.split.tune))
        labels = self.labels[self.split.train]
        if classifier.kind == "svm":
            return arrays | svm.fit(train, labels, tune, self.labels[self.split.tune], self.classes, classifier.kernel)
        if classifier.kind == "forest":
            return arrays | forest.fit(train, labels, self.classes, self.settings.trees, self.seed)
        with SEEDING:
            torch.manual_seed(self.seed)
            layers = Attention(train.shape[1], self.classes)
        return arrays | fit_layers(layers, train, labels, self.settings.steps, self.seed)

    def _fit_reduction(self, member: str) -> Arrays:
        """A Linear + ReLU, trained under a classifier of its own that is then thrown away."""
        pooled, width = self.features(member)[self.split.train], self.settings.reduced
        scale = fit_scale(pooled)
        with SEEDING:
            torch.manual_seed(self.seed)
            layers = nn.Sequential(
                OrderedDict(dense=nn.Linear(pooled.shape[1], width), relu=nn.ReLU(), out=nn.Linear(width, self.classes))
            )
        labels = self.labels[self.split.train]
        fitted = fit_layers(layers, standardised(pooled, scale), labels, self.settings.steps, self.seed)
        weight = fitted["dense.weight"] / scale["spread"]
        return {f"{member}.weight": weight, f"{member}.bias": fitted["dense.bias"] - weight @ scale["mean"]}


def fit_classifiers(run: Run, split: Split) -> None:
    """Store every classifier's logits. Their arrays, gigabytes at full size, are fitted again for those exported."""
    fitter = FeatureFitter(run, split)
    logits = {name: c.logits(fitter.fit(c), fitter.features).astype(np.float32) for name, c in run.classifiers.items()}
    write_arrays(run.step(split, "classifiers"), logits)
