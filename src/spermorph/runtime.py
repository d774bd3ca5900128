"""ONNX Runtime, set up to stay off the network."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from spermorph.errors import ModelError
from spermorph.imaging.decode import Image
from spermorph.labels import Floats

# ONNX Runtime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

# By default CUDA rounds float32 products to ten bits, and answers would differ from the CPU's.
_GPUS = {"CUDAExecutionProvider": {"use_tf32": "0"}, "DmlExecutionProvider": {}}


def gpu_providers() -> list[tuple[str, dict[str, str]]]:
    return [(name, options) for name, options in _GPUS.items() if name in onnxruntime.get_available_providers()]


class Session:
    def __init__(self, path: Path, threads: int, gpu: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle threads that spin would take the cores from the next network and from decoding.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = [*(gpu_providers() if gpu else []), "CPUExecutionProvider"]
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=providers)
        except Exception as error:  # Its error classes derive from Exception alone.
            raise ModelError(f"ONNX Runtime cannot load {path}: {str(error).splitlines()[0]}") from None
        self._inputs = [argument.name for argument in self._session.get_inputs()]

    def run(self, inputs: Sequence[Image]) -> list[NDArray[Any]]:
        """Every output of the network, in order."""
        return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))

    def __call__(self, views: Sequence[Image]) -> tuple[Floats, Floats]:
        """Logits and features."""
        logits, features = self.run(views)
        return logits, features
