"""A user's own network as a backbone, named as `module:Class`. Only training and export import it."""

import hashlib
import os
import pkgutil
import sys
import warnings

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models import load_checkpoint
from torch import Tensor, nn

from spermorph.errors import RecipeError
from spermorph.recipes.schema import Network


class OwnBackbone(nn.Module):
    """Gives a user's module what a tower expects of timm's: ImageNet's scaling, and pooled features."""

    pretrained_cfg = {"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD}

    def __init__(self, settings: Network, load: bool) -> None:
        super().__init__()
        if settings.drop_stages or settings.checkpointing:
            raise RecipeError(f"{settings.backbone} is not one of timm's. Set drop_stages=0 and checkpointing=false.")
        kind = _imported(settings.backbone)
        try:
            self.network = kind()
            if load and settings.weights not in ("pretrained", "random"):
                load_checkpoint(self.network, settings.weights)
        except Exception as error:  # A user's code may raise anything.
            raise RecipeError(
                f"{settings.backbone} could not be built with no arguments, or given its weights: {_cause(error)}"
            ) from error

    def forward(self, pixels: Tensor) -> Tensor:
        # Code that calls `view` needs the usual order in memory.
        features = self.network(pixels.contiguous())
        if not isinstance(features, Tensor) or features.ndim not in (2, 4):
            raise RecipeError(
                f"{type(self.network).__name__} must return one tensor, of (cells, width) or (cells, width, y, x)."
            )
        return features.mean((2, 3)) if features.ndim == 4 else features


def _imported(name: str) -> type[nn.Module]:
    # A console script, unlike `python`, does not look in the working folder.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:  # A user's code may raise anything.
        raise RecipeError(
            f"The backbone {name} could not be imported: {_cause(error)}. Write module:Class, with module.py in the "
            "working folder or installed."
        ) from error
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise RecipeError(f"The backbone {name} is not a subclass of torch.nn.Module.")
    return found


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"


def fingerprint(backbone: nn.Module, size: int) -> str:
    """A hash of what a new backbone computes and of the weights that it starts from.

    It is part of a job's key, so that an edited class never gets the results of the old one. Tracing also shows, before
    any training, whether the network can be exported.
    """
    digest = hashlib.sha256()
    for name, value in backbone.state_dict().items():
        digest.update(name.encode() + value.float().numpy().tobytes())
    example, cells = torch.zeros(2, 3, size, size), {0: torch.export.Dim.DYNAMIC}
    for is_training in (False, True):
        try:
            with warnings.catch_warnings(action="ignore"):
                traced = torch.export.export(backbone.train(is_training), (example,), dynamic_shapes=(cells,))
        except Exception as error:  # The tracer's errors share no base class.
            raise RecipeError(f"torch.export cannot trace the backbone, as a model needs: {_cause(error)}") from error
        digest.update(traced.graph_module.code.encode())
    return digest.hexdigest()
