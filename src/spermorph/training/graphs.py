"""A trained network as an ONNX file, proved against PyTorch on real images."""

import contextlib
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from spermorph.errors import ModelError
from spermorph.imaging.decode import Image
from spermorph.labels import Floats, Indices, LabelScheme
from spermorph.parallel import cores
from spermorph.runtime import Session
from spermorph.taxonomy import RARE_SHARE
from spermorph.training.networks import Classifier

TOLERANCE = 2e-3
INT8_ACCURACY_LOSS = 0.003
INT8_AGREEMENT = 0.98

_PROOF_IMAGES = 7
_CALIBRATION_PIXELS = 128 * 64**2
"""Calibration holds every activation of every image at once, so larger views get fewer images."""


def save_onnx(
    network: torch.nn.Module,
    examples: tuple[torch.Tensor, ...],
    input_names: Sequence[str],
    output_names: Sequence[str],
    dynamic_shapes: Any,
    path: Path,
) -> None:
    """Export a network, with no trace of the machine that trained it."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            examples,
            input_names=input_names,
            output_names=output_names,
            dynamic_shapes=dynamic_shapes,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    # The exporter notes each node's source line, with the paths of the machine that trained it.
    program.model.graph.metadata_props.clear()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    # One ONNX file cannot pass 2 GiB, so ViT-Huge keeps its weights in a second.
    program.save(path, external_data=sum(parameter.nbytes for parameter in network.parameters()) > 1.5e9)


def write_graph(network: Classifier, views: Sequence[Image], path: Path) -> None:
    """`views` holds real images for each of the network's inputs."""
    inputs = [torch.from_numpy(view[:_PROOF_IMAGES]) for view in views]
    cells = torch.export.Dim("cells")
    examples, shapes = tuple(view[[0, -1]] for view in inputs), (tuple({0: cells} for _ in inputs),)
    save_onnx(network, examples, [view.kind for view in network.views], ["logits", "features"], shapes, path)
    with torch.no_grad():
        expected = [output.numpy() for output in network(*inputs)]
    exported = Session(path, cores(), gpu=False)([view.numpy() for view in inputs])
    for ours, theirs in zip(exported, expected, strict=True):
        if not (gap := np.abs(ours - theirs).max() / max(np.abs(theirs).max(), 1)) <= TOLERANCE:
            raise ModelError(f"{path.name} differs from PyTorch by {gap:.2g} of its range. Use another backbone.")


def _logits(path: Path, views: Sequence[Image]) -> Floats:
    session = Session(path, cores(), gpu=False)
    return np.vstack(
        [session([view[start : start + 32] for view in views])[0] for start in range(0, len(views[0]), 32)]
    )


def try_int8(path: Path, names: Sequence[str], views: Sequence[Image], scheme: LabelScheme, answers: Indices) -> bool:
    """Replace a graph by its int8 form, if on these images that loses under 0.3 points and no rare class's recall."""
    from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static

    class Reader(CalibrationDataReader):  # type: ignore[misc]
        rows = iter(range(min(len(answers), max(1, _CALIBRATION_PIXELS // sum(v.shape[1] ** 2 for v in views)))))

        def get_next(self) -> dict[str, Any] | None:
            row = next(self.rows, None)
            return None if row is None else {name: view[[row]] for name, view in zip(names, views, strict=True)}

    small = path.with_suffix(".int8")
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(None):
            quantize_static(
                path,
                small,
                Reader(),
                op_types_to_quantize=["Conv", "Add", "MaxPool", "Relu"],
                per_channel=True,
                # Seven-bit weights: with eight, processors without VNNI saturate, and a laboratory's PC would differ.
                reduce_range=True,
                activation_type=QuantType.QUInt8,
                # A few outlying activations would otherwise take most of the range.
                calibrate_method=CalibrationMethod.Percentile,
                extra_options={"CalibPercentile": 99.99},
            )
    finally:
        logging.disable(logging.NOTSET)
    if loses_nothing(_logits(path, views), _logits(small, views), scheme, answers):
        small.replace(path)
        return True
    small.unlink()
    return False


def loses_nothing(full_logits: Floats, small_logits: Floats, scheme: LabelScheme, answers: Indices) -> bool:
    full, small, truth = (
        scheme.probabilities(full_logits),
        scheme.probabilities(small_logits),
        scheme.indicators(answers),
    )
    lost = np.mean(scheme.choose(full) == answers) - np.mean(scheme.choose(small) == answers)
    recalled, still_recalled = ((truth * scheme.indicators(scheme.choose(of))).sum(axis=0) for of in (full, small))
    rare = truth.sum(axis=0) < RARE_SHARE * len(answers)
    # Most of these images were trained on and are easy, so the probabilities must also stay close.
    overlap = np.minimum(scheme.by_question(full), scheme.by_question(small)).sum(axis=2).mean()
    return bool(lost < INT8_ACCURACY_LOSS and np.all((still_recalled >= recalled)[rare]) and overlap >= INT8_AGREEMENT)
