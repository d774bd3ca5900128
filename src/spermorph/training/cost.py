"""How much work a run is, counted before any of it is done."""

from collections.abc import Sequence
from functools import cache

import torch
from torch.utils.flop_counter import FlopCounterMode

from spermorph.data.folds import Split
from spermorph.parallel import cores
from spermorph.recipes.members import Member
from spermorph.recipes.schema import Network
from spermorph.runs import Run
from spermorph.training import hardware, memory, schedule
from spermorph.training.networks import Classifier

LONG_HOURS = 12
_SMALL_OPERATIONS = 3e9


@cache
def forward_operations(settings: Network) -> int:
    """Of one cell."""
    with hardware.counting_device(settings.is_own):
        network = Classifier(settings, 2, load=False)
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            network.eval().logits([torch.zeros(1, 3, view.size, view.size) for view in settings.views])
    return int(counter.get_total_flops())


def operations(run: Run, split: Split, member: Member) -> float:
    """Of a whole job, if it does not stop early. A step costs three forward passes, and one of each teacher."""
    settings, images = member.settings, len(run.shown_to(member, split.train)[1])
    seen = schedule.epochs(settings, images) * schedule.steps_per_epoch(settings, images) * settings.batch
    teachers = run.recipe.members.values() if member.is_student and settings.distil == "augmented" else ()
    own = float(forward_operations(settings)) * (3 * seen + len(run.labels))
    return own + seen * sum(map(forward_operations, teachers))


def cpu_lanes(run: Run) -> int:
    """How many jobs share the CPU. Small networks run faster side by side than one after another on all cores.

    It depends on the whole run and not on what is left of it, since the thread count changes a result's rounding.
    """
    small = all(
        not settings.is_own and forward_operations(settings) < _SMALL_OPERATIONS for settings in run.recipe.networks
    )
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
    needed = max(memory.needed_bytes(m.settings, device, memory.parts_that_fit(m.settings, device)) for _, m in pending)
    if needed > memory.usable_bytes(device):
        warnings.append(
            f"Warning: even two images at a time, the largest network needs about {needed / 1e9:.0f} GB, more than "
            f"{device} can give. Use --set checkpointing=true, a smaller size or a smaller backbone."
        )
    return warnings
