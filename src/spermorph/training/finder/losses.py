"""How far a network's maps are from their targets."""

import torch
from torch import Tensor
from torch.nn import functional

from spermorph.segmentation.maps import FieldMap

_CROSS_ENTROPY_WEIGHT = 10
"""Nearly every pixel is easy background, so the mean cross-entropy is small beside the Dice loss."""


def mask_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy plus the soft Dice loss of V-Net, by which a rare map counts as much as a common one."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights.expand_as(logits))
    found, wanted, pixels = logits.sigmoid() * weights, targets * weights, (0, 2, 3)
    dice = (2 * (found * wanted).sum(pixels) + 1) / ((found.square() + wanted.square()).sum(pixels) + 1)
    return _CROSS_ENTROPY_WEIGHT * entropy + 1 - dice.mean()


def _weighted_error(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return ((logits.sigmoid() - targets).abs() * weights).sum() / (weights.sum() + 1)


def field_loss(logits: Tensor, targets: Tensor, trusted: Tensor, drawn: Tensor) -> Tensor:
    """`trusted` is (batch, 1, height, width), and `drawn` is (batch, 1, 1, 1)."""
    masks, size, direction = slice(FieldMap.SIZE), slice(FieldMap.SIZE, FieldMap.COSINE), slice(FieldMap.COSINE, None)
    in_outlines = torch.arange(FieldMap.SIZE, device=logits.device)[:, None, None] < FieldMap.RIDGE
    centres, ridges = targets[:, FieldMap.CENTRE, None], targets[:, FieldMap.RIDGE, None]
    return (
        mask_loss(logits[:, masks], targets[:, masks], trusted * torch.maximum(drawn, in_outlines))
        + _weighted_error(logits[:, size], targets[:, size], centres * (centres > 0.3))
        + _weighted_error(logits[:, direction], targets[:, direction], ridges)
    )


def close_up_loss(logits: Tensor, targets: Tensor, trusted: Tensor, drawn: Tensor) -> Tensor:
    return mask_loss(logits, targets, trusted)
