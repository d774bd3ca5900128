"""Heat maps by occlusion: how far the answer's odds fall when each part of the cell is hidden.

It needs only forward passes, so it works for every model and combination, without PyTorch.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.errors import ImageError, SpermorphError
from spermorph.files import PathLike, require_outside_runs, write_bytes, write_text
from spermorph.imaging import decode
from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head, background
from spermorph.imaging.views import cut, heads_of, placement
from spermorph.inference.inputs import Inputs, named_inputs, read_input
from spermorph.inference.model import Cell, Model, Prediction, load_model
from spermorph.labels import Floats
from spermorph.page import data_address, render
from spermorph.parallel import batches, ordered_map

MAX_CELLS = 1000
_GRID = 9
_SHOWN_SIDE = 256


@dataclass(frozen=True)
class Explanation:
    """`heat` has the crop's height and width, and runs from 0 to 1. It is None for an unreadable input."""

    prediction: Prediction
    heat: Floats | None = None


def hidden(crop: Image, cover: Floats) -> Image:
    """The crop with the background's colour wherever `cover`, from 0 to 1, says."""
    ground: NDArray[Any] = np.full_like(crop, background(crop))
    weights = cover.astype(np.float32)
    return np.asarray(cv2.blendLinear(ground, crop, weights, 1 - weights), np.uint8)


def heat_map(model: Model, crop: Image, head: Head | None = None) -> Floats:
    """Soft spots are hidden on a grid over each view. The head stays where it was found, so only pixels change."""
    small = decode.shrunk(crop, 2 * max(view.size for view in model.views) + _SHOWN_SIDE)
    zoom = small.shape[1] / crop.shape[1]
    heads = {view: found and found.scaled(zoom) for view, found in heads_of(crop, model.views, head).items()}
    measurements = model.prepare(crop, head).measurements
    ys, xs = (np.arange(side, dtype=np.float32) for side in small.shape[:2])
    covers = []
    for view in {view.kind: view for view in model.views}.values():
        to_crop, steps = placement(view, small.shape, heads[view]), (np.arange(_GRID) + 0.5) * view.size / _GRID
        radius = np.hypot(*to_crop[:, 0]) * view.size / _GRID
        for x, y in (to_crop @ (u, v, 1) for u in steps for v in steps):
            spot = np.outer(np.exp(-(((ys - y) / radius) ** 2)), np.exp(-(((xs - x) / radius) ** 2)))
            covers.append(np.minimum(1.6 * spot, 1).astype(np.float32))

    def cell(picture: Image) -> Cell:
        return Cell({view: cut(picture, view, placing) for view, placing in heads.items()}, measurements)

    def probabilities(batch: list[Floats]) -> Floats:
        return model.answer([cell(hidden(small, cover)) for cover in batch]).decision.probabilities

    plain = model.answer([cell(small)]).decision
    scores = np.vstack([plain.probabilities, *ordered_map(probabilities, batches(covers, model.batch), model.lanes)])
    # The likeliest of the classes that were given, or of all if none was.
    chosen = scores[:, (model.scheme.indicators(plain.labels) + plain.probabilities).argmax()]
    # In log odds, since a probability near 1 hardly moves.
    odds = np.log(chosen + 1e-9) - np.log(1 - chosen + 1e-9)
    heat = np.einsum("c,cyx->yx", np.maximum(odds[0] - odds[1:], 0), covers) / (np.sum(covers, axis=0) + 0.5)
    return np.asarray(cv2.resize(heat / max(heat.max(), 1e-6), crop.shape[1::-1]), np.float32)


def overlay(crop: Image, heat: Floats) -> Image:
    """The heat over a grey copy, so that the stain's colour cannot be mistaken for it."""
    grey = cv2.cvtColor(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    colours = cv2.applyColorMap(np.asarray(80 + 175 * heat, np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    opacity = 0.7 * np.sqrt(heat[..., None])
    return np.asarray(grey * (1 - opacity) + colours * opacity, np.uint8)


def explain(inputs: Inputs, model: PathLike | Model | None = None, out: PathLike | None = None) -> list[Explanation]:
    """A heat map for each crop. With `out`, also a page and a PNG per cell."""
    loaded, sources = load_model(model), list(named_inputs(inputs))
    if len(sources) > MAX_CELLS:
        raise SpermorphError(
            f"{len(sources):,} images are more than the {MAX_CELLS:,} that one page holds. Give fewer."
        )
    if out:
        require_outside_runs(Path(out))
    explanations, cards = [], []
    for number, (name, source) in enumerate(sources, 1):
        try:
            crop = read_input(source)
        except ImageError as error:
            explanations.append(Explanation(Prediction(name, error=str(error))))
            continue
        prediction = loaded.predictions([name], loaded.answer([loaded.prepare(crop)]))[0]
        heat = heat_map(loaded, crop)
        explanations.append(Explanation(prediction, heat))
        if out:
            pair = decode.shrunk(np.hstack([crop, overlay(crop, heat)]), 2 * _SHOWN_SIDE)
            write_bytes(Path(out) / f"{number:04}-{Path(name).stem[:80]}.png", decode.encode(pair, ".png"))
            top = sorted(prediction.probabilities.items(), key=lambda entry: -entry[1])[:3]
            cards.append((prediction, data_address(decode.encode(pair)), top))
    if out:
        failed = {e.prediction.path: e.prediction.error for e in explanations if e.heat is None}
        page = render("explanations.html", title="Heat maps", model=loaded.manifest, cards=cards, unreadable=failed)
        write_text(Path(out) / "report.html", page)
    return explanations
