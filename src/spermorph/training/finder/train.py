"""`train_finder`: from a seed, and any outlined fields, to a finder's folder."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from spermorph.errors import SpermorphError
from spermorph.files import PathLike, atomic_folder, file_hash, require_vacant, write_json
from spermorph.segmentation.manifest import CLOSE_UP_NETWORK, FIELD_NETWORK, FORMAT, MANIFEST, FinderManifest
from spermorph.segmentation.maps import CloseUpMap, FieldMap
from spermorph.training.finder.examples import close_up_example, field_example
from spermorph.training.finder.loop import Task, train_network
from spermorph.training.finder.losses import close_up_loss, field_loss
from spermorph.training.finder.network import export_network
from spermorph.training.finder.outlined import read_outlined_fields
from spermorph.training.hardware import devices

_ON_GPU, _ON_CPU = (7_000, 32), (4_000, 8)
"""The default steps and batch. A processor takes far fewer examples, so that it is done in half an hour."""

TASKS = {
    FIELD_NETWORK: Task(
        [(32, 2), (48, 3), (64, 3), (96, 2), (128, 2)],
        len(FieldMap),
        field_example,
        field_loss,
        batch_factor=1,
        reuse=8,
    ),
    CLOSE_UP_NETWORK: Task(
        [(32, 2), (48, 2), (64, 3), (80, 2)], len(CloseUpMap), close_up_example, close_up_loss, batch_factor=2, reuse=6
    ),
}


def train_finder(
    out: PathLike,
    outlined: PathLike | Sequence[PathLike] = (),
    steps: int | None = None,
    batch: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Path:
    """Train a finder on drawn smears, and on outlined fields if any are given.

    Args:
        out: A new or empty folder. Its name becomes the finder's.
        outlined: Images, or folders of them, with LabelMe outlines in the form that `measure` writes.
        steps: The training steps of each of the two networks.
        batch: The tiles in a step of the field network. The close-up network takes twice as many heads.
        seed: It decides the drawings, the first weights and the batches.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.

    Returns:
        The folder, for `load_finder` and `--finder`.
    """
    folder, chosen = Path(out), devices(device)[0]
    usual_steps, usual_batch = _ON_GPU if chosen.type == "cuda" else _ON_CPU
    steps, batch = usual_steps if steps is None else steps, usual_batch if batch is None else batch
    if min(steps, batch) < 1 or seed < 0:
        raise SpermorphError("Ask for at least 1 step and a batch of at least 1, and a seed of 0 or more.")
    require_vacant(folder)
    fields = read_outlined_fields(
        [Path(path) for path in ([outlined] if isinstance(outlined, str | os.PathLike) else outlined)]
    )
    with atomic_folder(folder) as partial, torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for name, task in TASKS.items():
            network = train_network(task, fields, steps, batch, seed, chosen)
            proof = np.stack([task.example((), np.random.default_rng(index)).picture for index in range(2)])
            export_network(network, proof, partial / name)
        manifest = FinderManifest(
            finder_format=FORMAT,
            name=folder.resolve().name,
            seed=seed,
            steps=steps,
            batch=batch,
            device=torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else chosen.type,
            outlined_fields=len(fields),
            sha256={name: file_hash(partial / name) for name in TASKS},
        )
        write_json(partial / MANIFEST, manifest.model_dump())
    return folder
