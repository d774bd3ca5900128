"""Augmentation of a whole batch at once, on its device, with separate draws for every image."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from spermorph.imaging.views import View
from spermorph.labels import Floats


@dataclass(frozen=True)
class Draws:
    """Random numbers, one per image. They come from a CPU generator, so every device sees the same ones."""

    generator: torch.Generator
    images: int
    device: torch.device

    def within(self, limit: float, *shape: int) -> Tensor:
        values = torch.rand(self.images, *shape, generator=self.generator)
        return ((2 * values - 1) * limit).to(self.device)

    def chance(self, probability: float) -> Tensor:
        return (self.within(0.5) + 0.5 < probability).float()


def augment_views(pixels: Mapping[View, Tensor], style: str, generator: torch.Generator) -> dict[View, Tensor]:
    """Views of one kind get the same draws, so that networks of different sizes are shown the same picture."""
    first_draws: dict[str, Tensor] = {}
    pictures = {}
    for view, batch in pixels.items():
        if view.kind in first_draws:
            pictures[view] = augment(batch, view, style, torch.Generator().set_state(first_draws[view.kind]))
        else:
            first_draws[view.kind] = generator.get_state()
            pictures[view] = augment(batch, view, style, generator)
    return pictures


def mixed(
    pictures: Mapping[View, Tensor], targets: Floats, generator: torch.Generator
) -> tuple[dict[View, Tensor], Floats]:
    """Mixup: each image, and its target, takes in up to half of another in the batch."""
    shares = torch.rand(len(targets), generator=generator) / 2
    blends = {
        view: batch.lerp(batch.flip(0), shares.to(batch.device).view(-1, 1, 1, 1)) for view, batch in pictures.items()
    }
    return blends, targets + shares.numpy()[:, None] * (targets[::-1] - targets)


def augment(pixels: Tensor, view: View, style: str, generator: torch.Generator) -> Tensor:
    """uint8 (cells, size, size, 3) to float (cells, 3, size, size), still from 0 to 255."""
    draws = Draws(generator, len(pixels), pixels.device)
    images = pixels.permute(0, 3, 1, 2).float()
    if style == "none":
        return images
    ground = torch.cat([images[..., 0, :], images[..., -1, :]], dim=2).median(dim=2).values[..., None, None]
    grid = functional.affine_grid(_poses(view, style, draws), list(images.shape), align_corners=False)
    # Working on the difference from the background fills what moves into the picture with that background.
    ink = functional.grid_sample(images - ground, grid, align_corners=False)
    if style == "paper":
        images = ground + ink * _unerased(view.size, draws)
    elif style in ("stain", "wide"):
        density = -((ground + ink + 8) / (ground + 8)).clamp_min(0.02).log()
        images = _restained(_retoned(density, draws) if style == "wide" else density, ground, draws)
    else:
        images = (ground + ink * (1 + draws.within(0.2, 1, 1, 1))) * _light(draws)
    return images.clamp(0, 255).contiguous(memory_format=torch.channels_last)


def _poses(view: View, style: str, draws: Draws) -> Tensor:
    # The head view is scaled and placed by a rough outline anyway. The whole view must keep true sizes, and the tail.
    turn, scale, shift = (0.4, 0.3, 0.15) if style == "wide" and view.kind == "head" else (0.2, 0.12, 0.08)
    if view.kind == "level":
        # This view shows how large a head is, and points either way.
        angle, scale = draws.within(0.3) + math.pi * draws.chance(0.5), 0.05
    elif style == "paper":
        angle = draws.within(math.pi)
    elif view.kind == "head":
        # Now and then the head finder points a head the wrong way.
        angle = draws.within(turn) + math.pi * draws.chance(0.1)
    else:
        # Quarter turns, since a free turn would cut off the end of a tail that runs into a corner.
        angle = draws.within(0.15) + math.pi / 2 * draws.within(2).floor()
    zoom, mirror = draws.within(scale).exp(), 1 - 2 * draws.chance(0.5)
    cos, sin = zoom * angle.cos(), zoom * angle.sin()
    # Shear can turn a normal head into an abnormal one, so only the paper's recipe has it.
    shear = draws.within(0.15 if style == "paper" else 0)
    x, y = draws.within(shift), draws.within(shift)
    return torch.stack([cos, (shear * cos - sin) * mirror, x, sin, (shear * sin + cos) * mirror, y], 1).view(-1, 2, 3)


def _light(draws: Draws) -> Tensor:
    return 1 + draws.within(0.1, 1, 1, 1) + draws.within(0.04, 3, 1, 1)


def _retoned(density: Tensor, draws: Draws) -> Tensor:
    """Another depth and contrast of stain, and now and then no hue, so that a class is not known by its slide."""
    grey = density.mean(1, keepdim=True)
    density = grey + (density - grey) * (1 - draws.chance(0.3).view(-1, 1, 1, 1))
    share_of_darkest = (grey.abs() / grey.amax((2, 3), keepdim=True).clamp_min(0.1) + 0.1) / 1.1
    gamma, depth = (draws.within(0.6, 1, 1, 1).exp() for _ in range(2))
    return density * share_of_darkest.pow(gamma - 1) * depth


def _restained(density: Tensor, ground: Tensor, draws: Draws) -> Tensor:
    """Another laboratory's dye, light and focus for half of the images, by Beer-Lambert's law."""
    far = draws.chance(0.5).view(-1, 1, 1, 1)
    grey = density.mean(1, keepdim=True)
    density = grey + (density - grey) * (1 + far * (draws.within(0.6, 1, 1, 1) - 0.4))
    density = density * (draws.within(0.2, 1, 1, 1) + far * draws.within(0.45, 3, 1, 1)).exp()
    soft = functional.avg_pool2d(density, 3, 1, 1, count_include_pad=False)
    density = density + far * (draws.within(1.2, 1, 1, 1) + 0.2) * (density - soft)
    tint = (far * draws.within(0.3, 3, 1, 1)).exp()
    return (ground * tint * _light(draws) + 8).clamp_max(263) * (-density).exp() - 8


def _unerased(size: int, draws: Draws) -> Tensor:
    """A mask with one box of zeros in a quarter of the images."""
    axis = torch.linspace(-1, 1, size, device=draws.device)
    inside = ((axis - draws.within(1, 2, 1)).abs() < 0.22 + draws.within(0.1, 2, 1)).float()
    return 1 - (draws.chance(0.25).view(-1, 1, 1) * inside[:, 0, :, None] * inside[:, 1, None, :])[:, None]
