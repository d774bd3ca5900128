"""Which device a job runs on and how, decided from features and never from a timing, so that runs repeat."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from spermorph.errors import RunError


def devices(request: str) -> list[torch.device]:
    """The devices that `--device` names. `auto` and `cuda` mean every GPU."""
    gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    apple = [torch.device("mps")] if torch.backends.mps.is_available() else []
    cpu = [torch.device("cpu")]
    offered = {"auto": gpus or apple or cpu, "cpu": cpu, "cuda": gpus, "mps": apple} | {str(gpu): [gpu] for gpu in gpus}
    if not offered.get(request):
        usable = ", ".join(name for name, found in offered.items() if found)
        raise RunError(f"The device {request!r} is not available here. Use one of: {usable}.")
    return offered[request]


def card_id(device: torch.device) -> str:
    return str(torch.cuda.get_device_properties(device).uuid)


def fast_dtype(device: torch.device) -> torch.dtype:
    """The precision of a network's training steps."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def counting_device(is_own: bool) -> torch.device:
    """Where a network is built to count its work. On `meta` nothing is allocated, but a user's code may need values."""
    return torch.device("cpu" if is_own else "meta")


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, dtype=None if dtype == torch.float32 else dtype, enabled=dtype != torch.float32)


class _WithoutTf32:
    """Makes float32 mean float32 on NVIDIA's GPUs, which by default round a convolution's products to ten bits.

    The switches belong to the process, so they are put back only when the last of several jobs ends.
    """

    def __init__(self) -> None:
        self._lock, self._jobs, self._before = threading.Lock(), 0, (False, False)

    @contextmanager
    def __call__(self) -> Iterator[None]:
        convolutions, products = torch.backends.cudnn, torch.backends.cuda.matmul
        with self._lock:
            if not self._jobs:
                self._before = convolutions.allow_tf32, products.allow_tf32
                convolutions.allow_tf32 = products.allow_tf32 = False
            self._jobs += 1
        try:
            yield
        finally:
            with self._lock:
                self._jobs -= 1
                if not self._jobs:
                    convolutions.allow_tf32, products.allow_tf32 = self._before


without_tf32 = _WithoutTf32()


def keep_freed_memory() -> None:
    """Stop glibc handing each step's large tensors back to the system, only to fault them in again on the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8
        for option, value in ((trim_threshold, 2**29), (mmap_threshold, 2**28), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


class _CpuConv(nn.Conv2d):
    """A convolution that avoids the two cases where oneDNN's bf16 backward pass is slow. The maths is the same."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        if self.groups == self.in_channels > 1:
            with torch.autocast("cpu", enabled=False):
                return super().forward(input.float())
        side, step = input.shape[-1], self.stride[0]
        if side > 4 or (self.kernel_size, self.padding, self.dilation, self.groups) != ((3, 3), (1, 1), (1, 1), 1):
            return super().forward(input)
        # On a tiny map, one matrix product over the gathered taps is faster.
        padded = functional.pad(input.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        taps = torch.cat([padded[:, y : y + side : step, x : x + side : step] for y in range(3) for x in range(3)], -1)
        return functional.linear(taps, self.weight.permute(0, 2, 3, 1).flatten(1), self.bias).permute(0, 3, 1, 2)


def place(network: nn.Module, device: torch.device) -> None:
    """Move a network to a device, in the form that is fastest there."""
    network.to(device)
    if device.type != "mps":
        network.to(memory_format=torch.channels_last)
    if device.type == "cpu":
        for layer in network.modules():
            if type(layer) is nn.Conv2d:
                layer.__class__ = _CpuConv
            if hasattr(layer, "fused_attn"):
                # The fused kernel's backward pass costs more than all of a small transformer's matrix products.
                layer.fused_attn = False  # type: ignore[assignment]
