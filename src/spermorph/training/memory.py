"""How much memory training a network takes, and in how many parts a batch must be run to fit."""

import os
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from spermorph.recipes.schema import Network
from spermorph.training import hardware
from spermorph.training.networks import Classifier

_BYTES_A_WEIGHT = {"adamw": 16, "rmsprop": 12, "sgd": 12}
"""The weight, its gradient and the optimiser's moments, in float32."""
_USABLE_SHARE = 0.8
"""The rest is left for convolutions' workspace and for gaps between blocks."""
_PROBE_IMAGES = 2


@dataclass(frozen=True)
class Footprint:
    """`activations` counts the numbers that the backward pass keeps for one image."""

    weights: int
    activations: int


@cache
def footprint(settings: Network) -> Footprint:
    kept: dict[int, Tensor] = {}

    def keep(tensor: Tensor) -> Tensor:
        # A view costs nothing beyond the tensor that it looks at.
        whole = tensor if tensor._base is None else tensor._base
        if not isinstance(whole, torch.nn.Parameter):
            kept[id(whole)] = whole
        return tensor

    def count(images: int) -> int:
        kept.clear()
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            network.logits([torch.zeros(images, 3, view.size, view.size) for view in settings.views])
        return sum(tensor.numel() for tensor in kept.values())

    with hardware.counting_device(settings.is_own):
        network = Classifier(settings, 2, load=False).train()
        if settings.checkpointing:
            network.recompute_activations()
        # The difference leaves out whatever does not grow with the batch.
        per_image = count(_PROBE_IMAGES + 1) - count(_PROBE_IMAGES)
    return Footprint(sum(parameter.numel() for parameter in network.parameters()), per_image)


def needed_bytes(settings: Network, device: torch.device, parts: int) -> int:
    size, images = footprint(settings), -(-settings.batch // parts)
    width = hardware.fast_dtype(device).itemsize
    # In mixed precision there is also a short copy of each weight.
    a_weight = _BYTES_A_WEIGHT[settings.optimizer] + width * (width < 4)
    return a_weight * size.weights + width * size.activations * images


def usable_bytes(device: torch.device) -> float:
    """It depends on what this job has put on the device, and not on other programs, so that a run repeats."""
    total: float
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory - torch.cuda.memory_allocated(device)
    elif device.type == "mps":
        total = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    else:
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else float("inf")
    return _USABLE_SHARE * total


def parts_that_fit(settings: Network, device: torch.device) -> int:
    """The recipe's `accumulate`, doubled until a part fits the device. If none does, the most that is possible."""
    # Batch normalisation needs two images at the least.
    most = settings.batch // 2
    parts = min(settings.accumulate, most)
    while parts < most and needed_bytes(settings, device, parts) > usable_bytes(device):
        parts = min(2 * parts, most)
    return parts
