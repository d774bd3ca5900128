"""How much work a run is, counted before any of it is done."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch.utils.flop_counter import FlopCounterMode

from spermorph.data.folds import Split
from spermorph.parallel import cores
from spermorph.recipes.members import Member
from spermorph.recipes.schema import Network
from spermorph.runs import Run
from spermorph.training import hardware, schedule
from spermorph.training.networks import Classifier

LONG_HOURS = 12


@dataclass(frozen=True)
class Size:
    parameters: int
    operations: int
    """Of one forward pass of one cell."""


@cache
def size(settings: Network) -> Size:
    # On the meta device nothing is allocated or computed, so ViT-Huge is counted in a moment.
    with torch.device("meta"):
        network = Classifier(settings, 2, load=False)
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            network.eval().logits([torch.zeros(1, 3, view.size, view.size) for view in settings.views])
    return Size(sum(parameter.numel() for parameter in network.parameters()), counter.get_total_flops())


def operations(run: Run, split: Split, member: Member) -> float:
    """Of a whole job, if it does not stop early. A training step costs three forward passes."""
    settings, images = member.settings, int((run.outputs_of(member)[split.train] >= 0).sum())
    seen = schedule.epochs(settings, images) * schedule.steps_per_epoch(settings, images) * settings.batch
    return float(size(settings).operations) * (3 * seen + len(run.labels))


def cpu_lanes(run: Run) -> int:
    """How many jobs share the CPU. Small networks run faster side by side than one after another on all cores.

    It depends on the whole run and not on what is left of it, since the thread count changes a result's rounding.
    """
    small = all(size(member.settings).operations < 3e9 for member in run.members.values())
    return min(cores(), 4, len(run.design.splits) * len(run.members)) if small else 1


def forecast(run: Run, pending: Sequence[tuple[Split, Member]], devices: Sequence[torch.device]) -> list[str]:
    """Warnings for a run that this machine cannot finish in reasonable time, or cannot hold."""
    device = devices[0]
    core = 5e10 if hardware.fast_dtype(device) == torch.float32 else 1.5e11
    speed = {"cpu": core * cores(), "mps": 2e12, "cuda": 4e13 * len(devices)}[device.type]
    hours = sum(operations(run, *job) for job in pending) / speed / 3600
    warnings = []
    if hours > LONG_HOURS:
        span = f"{hours:.0f} hours" if hours < 72 else f"{hours / 24:.0f} days"
        warnings.append(
            f"Warning: on this machine ({device.type}) that is roughly {span}, less if jobs stop early. "
            "Use a GPU, --cluster, --folds 1 or a smaller recipe."
        )
    # Weights, gradients and AdamW's two moments, in float32.
    needed = 16 * max(size(member.settings).parameters for _, member in pending)
    if needed > _memory(device):
        warnings.append(f"Warning: the largest network needs over {needed / 1e9:.0f} GB, more than {device} has.")
    return warnings


def _memory(device: torch.device) -> float:
    if device.type == "cuda":
        return float(torch.cuda.get_device_properties(device).total_memory)
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else float("inf")
