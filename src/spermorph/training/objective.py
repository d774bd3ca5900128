"""What a network is to learn: its targets, the order in which it sees the images, and the loss."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from spermorph.data.folds import Rows
from spermorph.labels import Floats, Indices, LabelScheme
from spermorph.recipes.schema import Network


@dataclass(frozen=True)
class TrainingTargets:
    """What a job may learn from.

    Attributes:
        scheme: That of the network's own outputs.
        targets: (rows of train, outputs) probabilities.
        true_labels: The answer for each row of tune.
    """

    scheme: LabelScheme
    train: Rows
    targets: Floats
    tune: Rows
    true_labels: Indices


class Objective:
    """Cross-entropy over the scheme's questions, with a recipe's smoothing, class weights, focus and sampling."""

    def __init__(self, training: TrainingTargets, settings: Network, device: torch.device) -> None:
        self._scheme, self._settings, self._device = training.scheme, settings, device
        targets = training.scheme.by_question(training.targets)
        # As scikit-learn's class_weight="balanced": each answer to a question then weighs the same in all.
        balancing = len(targets) / targets.shape[2] / np.maximum(targets.sum(axis=0), 1)
        self._weights = self._tensor(balancing if settings.class_weights else np.ones_like(balancing))
        self._rarity = (targets * balancing).sum(axis=2).max(axis=1).astype(np.float64)

    def order(self, rng: np.random.Generator, count: int) -> Rows:
        """The positions in the training part of the images of one epoch."""
        images = len(self._rarity)
        if self._settings.sampling == "balanced":
            return rng.choice(images, count, p=self._rarity / self._rarity.sum())
        return np.concatenate([rng.permutation(images) for _ in range(-(-count // images))])[:count]

    def loss(self, logits: Tensor, targets: Floats) -> Tensor:
        """The mean over a batch's cells and questions."""
        wanted, smoothing = self._tensor(self._scheme.by_question(targets)), self._settings.smoothing
        log_chances = self._scheme.logits_by_question(logits.float()).log_softmax(2)
        losses = -((1 - smoothing) * wanted + smoothing / wanted.shape[2]) * log_chances
        if self._settings.focal:
            # Lin and others (2017). The floor keeps the gradient finite where a probability rounds to 1.
            losses = losses * (1 - log_chances.exp()).clamp_min(1e-6) ** self._settings.focal
        weights = (wanted * self._weights).sum(2)
        return (weights * losses.sum(2)).mean()  # type: ignore[no-any-return]

    def _tensor(self, values: Floats) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self._device)
