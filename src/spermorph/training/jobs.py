"""One (split, member) job, the same on a thread, a GPU or a cluster's worker."""

import time
from collections.abc import Callable

import numpy as np
import torch
from safetensors.torch import load_file, save

from spermorph.data.folds import Split
from spermorph.ensemble.combination import decide
from spermorph.files import atomic_folder, locked, value_hash, write_json
from spermorph.recipes.members import STUDENT, Member
from spermorph.runs import Run
from spermorph.training.loop import Trainer, TrainingTargets, infer
from spermorph.training.networks import Classifier
from spermorph.training.pixels import Pixels

WEIGHTS = "weights.safetensors"
TEACHERS_SHARE = 0.7
"""Of a student's target. The rest is the label, which keeps a class alive that the teachers never choose."""


def training_targets(run: Run, split: Split, member: Member) -> TrainingTargets:
    outputs = run.outputs_of(member)
    train, tune = (rows[outputs[rows] >= 0] for rows in (split.train, split.tune))
    targets = np.eye(len(member.groups))[outputs[train]]
    if member.name == STUDENT:
        taught = decide(run.offered(split)[run.choice(split)], run.ask(split), train).probabilities
        targets = TEACHERS_SHARE * taught + (1 - TEACHERS_SHARE) * targets
    return TrainingTargets(train, targets.astype(np.float32), tune, outputs[tune])


def train_member(run: Run, split: Split, member: Member, device: torch.device, tick: Callable[[float], None]) -> None:
    """Train the network, then store its weights and its outputs for every image."""
    folder = run.job(split, member.name)
    # A cluster's worker can outlive the command that gave it this job.
    with locked(folder.parent, wait=-1, name=f".{folder.name}.lock"):
        if folder.exists():
            return
        started, settings = time.monotonic(), member.settings
        seed = int(value_hash([run.design.seed, split.name, settings.backbone, settings.view, member.groups]), 16) >> 1
        network = Classifier(settings, len(member.groups), seed)
        pixels = Pixels(run.views, settings.views, device)
        checkpoint = folder.with_suffix(".checkpoint")
        trainer = Trainer(network, settings, pixels, training_targets(run, split, member), seed)
        trainer.fit(checkpoint, tick)
        record = {"history": trainer.history, "device": device.type, "precision": str(trainer.dtype)}
        del trainer
        with atomic_folder(folder) as partial:
            for name, output in zip(("logits", "features"), _outputs(network, pixels, run, split, member), strict=True):
                np.save(partial / f"{name}.npy", output)
            (partial / WEIGHTS).write_bytes(save({k: v.contiguous().cpu() for k, v in network.state_dict().items()}))
            write_json(partial / "job.json", record | {"seconds": round(time.monotonic() - started, 1)})
        checkpoint.unlink(missing_ok=True)


def _outputs(network: Classifier, pixels: Pixels, run: Run, split: Split, member: Member) -> list[np.ndarray]:
    """Held-out rows are computed as the exported model will compute them. Training rows may take the fast way."""
    held_out = np.setdiff1d(np.arange(len(run.labels)), split.train)
    batch = 2 * max(1, member.settings.batch // member.settings.accumulate)
    parts = infer(network, pixels, split.train, batch, exact=False), infer(network, pixels, held_out, batch)
    order = np.argsort(np.r_[split.train, held_out])
    return [np.vstack(pair)[order] for pair in zip(*parts, strict=True)]


def trained_network(run: Run, split: Split, member: Member) -> Classifier:
    network = Classifier(member.settings, len(member.groups), load=False)
    network.load_state_dict(load_file(run.finished(run.job(split, member.name) / WEIGHTS)))
    return network.eval()
