"""How long a network trains, and at what rate each of its layers learns in each step."""

import math
from typing import Any

import torch
from timm.optim import param_groups_layer_decay

from spermorph.recipes.schema import Network
from spermorph.training.networks import Classifier

_WARM_UP_RATE = 0.1


def steps_per_epoch(settings: Network, images: int) -> int:
    return math.ceil(images * settings.epoch_length / settings.batch)


def epochs(settings: Network, images: int) -> int:
    """A small set gets more epochs, so that it still has `min_steps` steps."""
    return max(settings.epochs, math.ceil(settings.min_steps / steps_per_epoch(settings, images))) if images else 0


def peak_rate(network: Classifier, settings: Network) -> float:
    """The recipe's, or else the family's. Batch-normalised networks take rates that would wipe out the others."""
    if settings.lr:
        return settings.lr
    layers = list(network.modules())
    if any(isinstance(layer, torch.nn.BatchNorm2d) for layer in layers):
        return 1e-3
    return 5e-5 if any("Attention" in type(layer).__name__ for layer in layers) else 2e-4


def make_optimizer(network: Classifier, settings: Network) -> torch.optim.Optimizer:
    """One optimiser for all phases. A group's `depth` runs from 0 at the input to 1, and is None for the classifier."""
    groups: list[dict[str, Any]] = []
    lr = peak_rate(network, settings)
    for tower in network.each_tower():
        # timm knows the order of every family's layers, and gives it away in the scale that it assigns.
        layers = param_groups_layer_decay(tower.backbone, settings.weight_decay, layer_decay=0.9)
        scales = sorted({layer["lr_scale"] for layer in layers})
        for layer in layers:
            depth = scales.index(layer["lr_scale"]) / max(len(scales) - 1, 1)
            peak = lr * settings.first_layer_rate ** (1 - depth)
            groups.append(
                {"params": layer["params"], "weight_decay": layer["weight_decay"], "depth": depth, "peak": peak}
            )
    peak = settings.classifier_lr or settings.lr or 1e-3
    groups.append({"params": list(network.linear.parameters()), "weight_decay": 0.0, "depth": None, "peak": peak})
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    if settings.optimizer == "rmsprop":
        return torch.optim.RMSprop(groups)
    return torch.optim.AdamW(groups, fused=True)


def is_learning(settings: Network, epoch: int, depth: float | None) -> bool:
    phases = settings.phases
    if phases is None or depth is None or epoch < phases.warm_up:
        return True
    opened = (epoch - phases.warm_up - phases.classifier_only) // phases.stage_every + 1
    return min(int((1 - depth) * phases.stages), phases.stages - 1) < opened


def rate(settings: Network, epoch: int, progress: float) -> float:
    """The share of its peak rate at which a layer learns: one cosine over all phases, with a slow start."""
    cosine = (1 + math.cos(math.pi * progress)) / 2
    if settings.phases:
        return cosine * (_WARM_UP_RATE if epoch < settings.phases.warm_up else 1)
    return cosine * min(1, progress / 0.1)
