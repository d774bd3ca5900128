"""Training one network on a stream of examples. The seed and the settings decide every example and batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from spermorph.parallel import cores
from spermorph.segmentation.maps import BARE_GLASS, FieldMap
from spermorph.training.finder.examples import Example
from spermorph.training.finder.network import UNet
from spermorph.training.finder.outlined import OutlinedField
from spermorph.training.hardware import fast_dtype

_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05
_KEPT_STEPS = 1000
"""Batches are taken from the examples that were drawn for this many of the latest steps."""


@dataclass(frozen=True)
class Task:
    """What one of the finder's networks is and learns.

    Drawing an example costs more than learning from it, so each is used `reuse` times on average.
    """

    levels: Sequence[tuple[int, int]]
    maps: int
    example: Callable[[Sequence[OutlinedField], np.random.Generator], Example]
    loss: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
    batch_factor: int
    reuse: int


@dataclass(frozen=True)
class _Examples(Dataset[Example]):
    task: Task
    outlined: Sequence[OutlinedField]
    seed: int
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Example:
        return self.task.example(self.outlined, np.random.default_rng([self.seed, self.task.maps, index]))


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


def _batches(examples: _Examples, fresh: int, batch: int, device: torch.device) -> Iterator[list[Tensor]]:
    """For each step, `fresh` new examples join a replay buffer on the device, and a batch is taken from that."""
    loader = DataLoader(
        examples, fresh, num_workers=cores() - 1, worker_init_fn=_use_one_thread, pin_memory=device.type == "cuda"
    )
    kept = min(len(examples), fresh * _KEPT_STEPS)
    buffers: list[Tensor] = []
    for step, new in enumerate(loader):
        buffers = buffers or [torch.empty(kept, *part.shape[1:], dtype=part.dtype, device=device) for part in new]
        start = step * fresh % kept
        for buffer, part in zip(buffers, new, strict=True):
            buffer[start : start + fresh].copy_(part)
        chosen = torch.randint(min((step + 1) * fresh, kept), (batch,), device=device)
        yield [buffer[chosen] for buffer in buffers]


def varied(pictures: Tensor, maps: Tensor, trusted: Tensor, step: int) -> tuple[Tensor, Tensor, Tensor]:
    """A batch under one of the square's eight symmetries, with each picture's dyes a little stronger or weaker."""
    strength = torch.exp(0.12 * torch.randn(len(pictures), 1, 1, 3, device=pictures.device))
    pictures = BARE_GLASS * (pictures / BARE_GLASS) ** strength
    has_directions = maps.shape[1] == len(FieldMap)
    for axis, mirrored in ((-1, step & 1), (-2, step & 2)):
        if mirrored:
            pictures, maps, trusted = pictures.flip(axis - 1), maps.flip(axis), trusted.flip(axis)
            if has_directions:
                maps[:, FieldMap.SINE] = 255 - maps[:, FieldMap.SINE]
    if step & 4:
        pictures, maps, trusted = pictures.transpose(1, 2).contiguous(), maps.mT.contiguous(), trusted.mT
        if has_directions:
            maps[:, FieldMap.COSINE] = 255 - maps[:, FieldMap.COSINE]
    return pictures, maps, trusted


def train_network(
    task: Task, outlined: Sequence[OutlinedField], steps: int, batch: int, seed: int, device: torch.device
) -> UNet:
    torch.manual_seed(seed)
    network = UNet(task.levels, task.maps).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    warm_up = max(1, steps // 20)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda at: min((at + 1) / warm_up, 1.5 * (1 - at / steps), 1)
    )
    batch *= task.batch_factor
    fresh = max(1, batch // task.reuse)
    batches = _batches(_Examples(task, outlined, seed, steps * fresh), fresh, batch, device)
    progress = track(batches, "Training", steps, console=Console(stderr=True))
    for step, (pictures, maps, trusted, drawn) in enumerate(progress):
        pictures, maps, trusted = varied(pictures, maps, trusted, step)
        with torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16):
            logits = network(pictures)
        loss = task.loss(logits.float(), maps / 255, trusted[:, None].float(), drawn[:, None, None, None].float())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    trained: UNet = network.eval()
    return trained
