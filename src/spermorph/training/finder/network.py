"""The U-Net that both of the finder's networks are, and its export to ONNX."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spermorph.errors import ModelError
from spermorph.imaging.decode import Image
from spermorph.runtime import Session
from spermorph.segmentation.maps import BARE_GLASS, FIELD_STRIDE
from spermorph.training.graphs import save_onnx

_DARK_LEVEL = 4
"""Added to every grey level, so that black has a finite optical density."""


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


class UNet(nn.Module):
    """A U-Net that starts at half resolution, where a convolution costs a quarter, and ends in a pixel shuffle.

    `levels` gives the channels and the number of convolutions at each halving of the picture.
    """

    def __init__(self, levels: Sequence[tuple[int, int]], maps: int) -> None:
        super().__init__()
        widths = [width for width, _ in levels]
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(before, width, 2), *(_convolution(width, width) for _ in range(depth - 1)))
            for before, (width, depth) in zip([3, *widths], levels, strict=False)
        )
        self.up = nn.ModuleList(map(_convolution, widths[:0:-1], widths[-2::-1]))
        logits = nn.Conv2d(widths[0], 4 * maps, 1)
        # Most of every map is empty, and training starts sooner from that guess.
        nn.init.constant_(logits.bias, -3)  # type: ignore[arg-type]
        self.last = nn.Sequential(_convolution(widths[0], widths[0]), logits)

    def forward(self, pictures: Tensor) -> Tensor:
        """From flattened pictures (batch, height, width, 3) to logits (batch, maps, height, width)."""
        density = -torch.log((pictures.permute(0, 3, 1, 2).float() + _DARK_LEVEL) / (BARE_GLASS + _DARK_LEVEL))
        # A tail has a fiftieth of a dark nucleus's density, so low densities are stretched.
        features = 2 * functional.softsign(3 * density) + density / 3
        skipped = []
        for level in self.down:
            features = level(features)
            skipped.append(features)
        for level, skip in zip(self.up, skipped[-2::-1], strict=True):
            features = functional.interpolate(level(features), scale_factor=2.0) + skip
        return functional.pixel_shuffle(self.last(features), 2)


class _EightBitMaps(nn.Module):
    def __init__(self, network: UNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> Tensor:
        return (torch.sigmoid(self.network(pictures)) * 255 + 0.5).to(torch.uint8)


def export_network(network: UNet, pictures: Image, path: Path) -> None:
    """Write a network for pictures of any size, and prove the file against PyTorch on a batch of `pictures`."""
    whole = _EightBitMaps(network).cpu().eval()
    rows, columns = (FIELD_STRIDE * torch.export.Dim(name) for name in ("rows", "columns"))
    shapes = ({0: torch.export.Dim("batch"), 1: rows, 2: columns},)
    save_onnx(whole, (torch.from_numpy(pictures),), ["pictures"], ["maps"], shapes, path)
    with torch.no_grad():
        expected = whole(torch.from_numpy(pictures)).numpy()
    (exported,) = Session(path, 1, gpu=False).run([pictures])
    if (gap := np.abs(exported.astype(int) - expected).max()) > 1:
        raise ModelError(f"{path.name} differs from PyTorch by {gap} of 255 levels.")
