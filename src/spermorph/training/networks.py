"""A backbone for each view, joined by one linear classifier."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from timm.layers import DropPath
from torch import Tensor, nn

from spermorph.data.folds import Split
from spermorph.ensemble.classifiers import Outputs
from spermorph.errors import RecipeError
from spermorph.imaging.views import View
from spermorph.recipes.members import Member
from spermorph.recipes.schema import Network
from spermorph.runs import Run
from spermorph.training import hardware
from spermorph.training.own_backbone import OwnBackbone

# Initialisation draws from PyTorch's one global generator, and jobs may run on threads side by side.
SEEDING = threading.Lock()
WEIGHTS = "weights.safetensors"


class Tower(nn.Module):
    """Pixels of one view, (cells, 3, size, size) from 0 to 255, to pooled features."""

    mean: Tensor
    std: Tensor

    def __init__(self, settings: Network, view: View, load: bool) -> None:
        super().__init__()
        self.backbone = _backbone(settings, view.size, load)
        self.last_stage = _truncate(self.backbone, settings) if settings.drop_stages else None
        config = self.backbone.pretrained_cfg
        self.licence = str(config.get("license", "not stated"))
        for name in ("mean", "std"):
            # A whole row, since ONNX Runtime is slow to broadcast three values over pixels that lie channels-last.
            row = 255 * torch.tensor(config[name]).view(1, 3, 1, 1).repeat(1, 1, 1, view.size)
            self.register_buffer(name, row, persistent=False)
        try:
            with torch.no_grad():
                self.width = int(self.eval()(torch.zeros(1, 3, view.size, view.size)).shape[1])
        except (RuntimeError, AssertionError) as error:
            raise RecipeError(f"{settings.backbone} cannot take {view.size} px ({error}). Change size.") from None

    def forward(self, pixels: Tensor) -> Tensor:
        scaled = (pixels - self.mean) / self.std
        if self.last_stage is None:
            return self.backbone(scaled)  # type: ignore[no-any-return]
        maps = self.backbone.forward_intermediates(scaled, [self.last_stage], stop_early=True, intermediates_only=True)
        pooled: Tensor = maps[0].mean((2, 3))
        centred = pooled - pooled.mean(1, keepdim=True)
        return centred * (centred.square().mean(1, keepdim=True) + 1e-5).rsqrt()


class Classifier(nn.Module):
    def __init__(self, settings: Network, classes: int, seed: int = 0, load: bool = True) -> None:
        """With `load` off the backbones stay random, ready for trained weights."""
        super().__init__()
        self.views = settings.views
        self.flips = settings.flips
        self.is_own = settings.is_own
        with SEEDING:
            torch.manual_seed(seed)
            self.towers = nn.ModuleList(Tower(settings, view, load) for view in self.views)
            self.linear = nn.Linear(sum(tower.width for tower in self.each_tower()), classes)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def each_tower(self) -> list[Tower]:
        return [tower for tower in self.towers if isinstance(tower, Tower)]

    def unflipped(self, *views: Tensor) -> tuple[Tensor, Tensor]:
        """Augmented float views, (cells, 3, size, size), to logits and features."""
        features = torch.cat([tower(view) for tower, view in zip(self.towers, views, strict=True)], dim=1)
        return self.linear(features), features

    def logits(self, views: Sequence[Tensor]) -> Tensor:
        """The training pass."""
        return self.unflipped(*views)[0]

    def forward(self, *views: Tensor) -> tuple[Tensor, Tensor]:
        """The deployed pass: uint8 views, (cells, size, size, 3), to logits and features, averaged over flips."""
        pooled = []
        for tower, view, pixels in zip(self.towers, self.views, views, strict=True):
            pixels = pixels.permute(0, 3, 1, 2).float()
            # The head view already points one way, so only its mirror image is another likely picture.
            axes = [[2], [3], [2, 3]][: 1 if view.kind == "head" else 3] if self.flips else []
            # One pass over all of them: the exporter folds batch normalisation only into weights that are used once.
            flipped = tower(torch.cat([pixels, *(pixels.flip(axis) for axis in axes)]))
            pooled.append(flipped.reshape(len(axes) + 1, -1, flipped.shape[1]).mean(0))
        features = torch.cat(pooled, dim=1)
        return self.linear(features), features

    def recompute_activations(self) -> None:
        """Save memory in training by gradient checkpointing."""
        for tower in self.each_tower():
            tower.backbone.set_grad_checkpointing()

    def place(self, device: torch.device) -> None:
        """Move to a device. A user's own layers are left as they were written."""
        if self.is_own:
            self.to(device)
        else:
            hardware.place(self, device)

    def answer(self, run: Callable[..., tuple[Tensor, Tensor]], views: Sequence[Tensor], dtype: torch.dtype) -> Outputs:
        """Logits and features as arrays, from `forward` or `unflipped`. A pass that overflows is redone in float32."""
        self.eval()
        with torch.no_grad(), hardware.autocast(views[0].device, dtype):
            logits, features = (output.float().cpu() for output in run(*views))
        if dtype == torch.float16 and not logits.isfinite().all():
            return self.answer(run, views, torch.float32)
        return logits.numpy(), features.numpy()


def trained_network(run: Run, split: Split, member: Member) -> Classifier:
    network = Classifier(member.settings, len(member.groups), load=False)
    network.load_state_dict(load_file(run.finished(run.job(split, member.name) / WEIGHTS)))
    return network.eval()


def require_backbone(settings: Network) -> None:
    if not settings.is_own and not timm.is_model(settings.backbone):
        raise RecipeError(
            f"timm has no backbone {settings.backbone!r}. Use a name such as resnet18.a1_in1k, or module:Class."
        )
    if settings.weights not in ("pretrained", "random") and not Path(settings.weights).is_file():
        raise RecipeError(f"The weights file {settings.weights} does not exist. Give pretrained, random or a file.")


def _truncate(backbone: Any, settings: Network) -> int:
    """Cut off the last stages, which at small sizes see a map of 2 by 2 and hold most of the weights."""
    if not hasattr(backbone, "prune_intermediate_layers"):
        raise RecipeError(f"timm cannot shorten {settings.backbone}. Set drop_stages=0.")
    last = len(getattr(backbone, "stages", backbone.feature_info)) - 1 - settings.drop_stages
    backbone.prune_intermediate_layers([last], prune_norm=True)
    return last


def _backbone(settings: Network, size: int, load: bool) -> Any:
    require_backbone(settings)
    if settings.is_own:
        return OwnBackbone(settings, load)
    options: dict[str, Any] = {"num_classes": 0, "pretrained": load and settings.weights != "random"}
    if options["pretrained"] and settings.weights != "pretrained":
        options["pretrained_cfg_overlay"] = {"file": settings.weights, "custom_load": False}
    try:
        config = timm.get_pretrained_cfg(settings.backbone)
        if config and config.fixed_input_size:
            options["img_size"] = size
        backbone = timm.create_model(settings.backbone, **options)
    except Exception as error:  # The hub, its HTTP client and the checkpoint readers share no base class.
        raise RecipeError(
            f"The weights of {settings.backbone} could not be loaded ({str(error).strip().splitlines()[0][:160]}). "
            "Connect to huggingface.co, or give a local file with --set weights=FILE."
        ) from error
    # Dropout would draw from the global generator, which a resumed or neighbouring job does not leave as it was.
    for layer in backbone.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0.0
        elif isinstance(layer, DropPath):
            layer.drop_prob = 0.0
    return backbone
