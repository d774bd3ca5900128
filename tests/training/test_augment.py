import pytest
import torch
from support import crop

from spermorph.imaging.views import View
from spermorph.training.augment import augment


def copies(picture, kind, style, count=200):
    same = picture.expand(count, -1, -1, -1)
    return augment(same, View(kind, len(picture)), style, torch.Generator().manual_seed(0))


def purple_square():
    picture = torch.full((48, 48, 3), 200, dtype=torch.uint8)
    picture[16:32, 16:32] = torch.tensor([110, 40, 130], dtype=torch.uint8)
    return picture


@pytest.mark.parametrize("style", ["mild", "stain", "wide", "paper"])
def test_each_image_is_augmented_on_its_own(style):
    changed = copies(torch.from_numpy(crop()[:48, :48].copy()), "whole", style, count=8)
    assert len(changed.flatten(1).unique(dim=0)) == 8 and 0 <= changed.min() <= changed.max() <= 255


@pytest.mark.parametrize("style", ["stain", "wide"])
@pytest.mark.parametrize("ground", [0, 255])
def test_a_blank_or_inverted_picture_gives_finite_pixels(style, ground):
    picture = torch.full((16, 16, 3), ground, dtype=torch.uint8)
    assert copies(picture, "head", style).isfinite().all()
    picture[6:10, 6:10] = 255 - ground
    assert copies(picture, "head", style).isfinite().all()


def test_wide_varies_the_size_of_the_head_view_but_not_of_the_whole_view():
    def spread_of_sizes(kind):
        green = copies(purple_square(), kind, "wide")[:, 1].flatten(1)
        sides = (green < (green[:, :1] + green.amin(1, keepdim=True)) / 2).sum(1).sqrt()
        return sides.quantile(0.95) / sides.quantile(0.05)

    assert spread_of_sizes("whole") < 1.35 and spread_of_sizes("head") > 1.55


def test_only_wide_takes_the_hue_out_of_some_stains():
    def share_without_hue(style):
        changed = copies(purple_square(), "whole", style)
        density = ((changed[..., 0, 0] + 8) / (changed[..., 24, 24] + 8)).log()
        return (density.std(1) < 0.01).float().mean()

    assert share_without_hue("stain") == 0 and share_without_hue("wide") > 0.1
