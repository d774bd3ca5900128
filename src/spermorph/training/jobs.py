"""One (split, member) job, the same on a thread, a GPU or a cluster's worker."""

import time
from collections.abc import Callable

import numpy as np
import torch
from safetensors.torch import save

from spermorph.data.folds import Split
from spermorph.data.votes import vote_shares
from spermorph.files import atomic_folder, locked, value_hash, write_json
from spermorph.recipes.members import Member
from spermorph.runs import Run
from spermorph.training import schedule
from spermorph.training.distil import Teachers, blended
from spermorph.training.loop import Trainer, infer
from spermorph.training.networks import WEIGHTS, Classifier
from spermorph.training.objective import TrainingTargets
from spermorph.training.pixels import Pixels


def training_targets(run: Run, split: Split, member: Member) -> TrainingTargets:
    """A student that is distilled on augmented images gets its teachers' share later, a batch at a time."""
    scheme, train, answers = run.shown_to(member, split.train)
    targets = scheme.indicators(answers)
    if run.dataset.has_votes and run.recipe.targets == "soft":
        in_group = [[name in group for group in member.groups] for name in run.classes]
        shares = vote_shares([run.dataset.items[row] for row in train], run.scheme) @ np.array(in_group)
        # A specialist does not hear the votes for another category's classes.
        targets = shares / scheme.by_question(shares).sum(axis=2)
    if member.is_student and member.settings.distil == "plain":
        targets = blended(run.decide(split, run.teachers(split), train).probabilities, targets)
    return TrainingTargets(scheme, train, targets, *run.shown_to(member, split.tune)[1:])


def train_member(run: Run, split: Split, member: Member, device: torch.device, tick: Callable[[float], None]) -> None:
    """Train the network, then store its weights and its outputs for every image."""
    folder = run.job(split, member.name)
    # A cluster's worker can outlive the command that gave it this job.
    with locked(folder.parent, wait=-1, name=f".{folder.name}.lock"):
        if folder.exists():
            return
        started, settings = time.monotonic(), member.settings
        identity = [run.design.training_seed, split.name, settings.backbone, settings.view, member.groups]
        seed = int(value_hash(identity), 16) >> 1
        network = Classifier(settings, len(member.groups), seed)
        teachers = Teachers(run, split, device) if member.is_student and settings.distil == "augmented" else None
        pixels = Pixels(run.views, [*settings.views, *(teachers.views if teachers else ())], device)
        checkpoint = folder.with_suffix(".checkpoint")
        trainer = Trainer(network, settings, pixels, training_targets(run, split, member), seed, teachers)
        trainer.fit(checkpoint, tick)
        record = {
            "history": trainer.history,
            "device": device.type,
            "precision": str(trainer.dtype),
            "parts": trainer.parts,
            "lr": schedule.peak_rate(network, settings),
        }
        # Without gradients, twice as many images fit.
        batch = 2 * trainer.images_at_once
        del trainer, teachers
        with atomic_folder(folder) as partial:
            for name, output in zip(("logits", "features"), _outputs(network, pixels, run, split, batch), strict=True):
                np.save(partial / f"{name}.npy", output)
            (partial / WEIGHTS).write_bytes(save({k: v.contiguous().cpu() for k, v in network.state_dict().items()}))
            write_json(partial / "job.json", record | {"seconds": round(time.monotonic() - started, 1)})
        checkpoint.unlink(missing_ok=True)


def _outputs(network: Classifier, pixels: Pixels, run: Run, split: Split, batch: int) -> list[np.ndarray]:
    """Held-out rows are computed as the exported model will compute them. Training rows may take the fast way."""
    held_out = np.setdiff1d(np.arange(len(run.labels)), split.train)
    parts = infer(network, pixels, split.train, batch, exact=False), infer(network, pixels, held_out, batch)
    order = np.argsort(np.r_[split.train, held_out])
    return [np.vstack(pair)[order] for pair in zip(*parts, strict=True)]
