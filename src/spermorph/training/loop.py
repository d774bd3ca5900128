"""The one training loop, for flat networks, splitters, specialists and students."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spermorph.data.folds import Rows
from spermorph.ensemble.classifiers import Outputs
from spermorph.errors import RunError
from spermorph.files import atomic_file
from spermorph.recipes.schema import Network
from spermorph.training import hardware, memory, schedule
from spermorph.training.augment import augment_views, mixed
from spermorph.training.distil import Teachers, blended
from spermorph.training.networks import Classifier
from spermorph.training.objective import Objective, TrainingTargets
from spermorph.training.pixels import Pixels

CHECKPOINT_SECONDS = 60


def infer(network: Classifier, pixels: Pixels, rows: Rows, batch: int, exact: bool = True) -> Outputs:
    """Logits and features. `exact` is float32, as in the exported model; otherwise the training precision."""
    dtype = torch.float32 if exact else hardware.fast_dtype(pixels.device)
    logits = np.empty((len(rows), network.linear.out_features), np.float32)
    features = np.empty((len(rows), network.linear.in_features), np.float32)
    for start in range(0, len(rows), batch):
        part = slice(start, start + batch)
        logits[part], features[part] = network.answer(network, pixels.of(network.views, rows[part]), dtype)
    return logits, features


class Trainer:
    """Trains a network in place. Each epoch draws from its own seed, so a resumed job equals an unbroken one.

    Attributes:
        parts: In how many parts a batch is run, so that it fits the device's memory.
        history: The training loss and the tuning scores of each epoch.
    """

    def __init__(
        self,
        network: Classifier,
        settings: Network,
        pixels: Pixels,
        training: TrainingTargets,
        seed: int,
        teachers: Teachers | None = None,
    ) -> None:
        self.network, self.settings, self.pixels, self.training, self.seed = network, settings, pixels, training, seed
        self.teachers, self.views = (
            teachers,
            list(dict.fromkeys([*network.views, *(teachers.views if teachers else ())])),
        )
        self.parts = memory.parts_that_fit(settings, pixels.device)
        network.place(pixels.device)
        if settings.checkpointing:
            network.recompute_activations()
        self.dtype = hardware.fast_dtype(pixels.device)
        self.optimizer = schedule.make_optimizer(network, settings)
        self.scaler = torch.GradScaler(pixels.device.type, enabled=self.dtype == torch.float16)
        self.objective = Objective(training, settings, pixels.device)
        self.epochs = schedule.epochs(settings, len(training.train))
        self.steps = schedule.steps_per_epoch(settings, len(training.train))
        self.history: list[dict[str, float]] = []
        self.best: dict[str, Tensor] = {}

    @property
    def images_at_once(self) -> int:
        return max(1, self.settings.batch // self.parts)

    def fit(self, checkpoint: Path | None = None, tick: Callable[[float], None] = lambda done: None) -> None:
        """`tick` hears the share that is done after every step, and may raise to stop the job."""
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
        saved = time.monotonic()
        while len(self.history) < self.epochs and not self._out_of_patience():
            loss = self._epoch(len(self.history), tick)
            if not np.isfinite(loss):
                raise self._diverged()
            self.history.append({"loss": loss, **self._tuning_scores()})
            if self.settings.patience and self._best_epoch() == len(self.history) - 1:
                self.best = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}
            if checkpoint and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                self._save(checkpoint)
                saved = time.monotonic()
        if self.best:
            self.network.load_state_dict(self.best)
        self.optimizer.zero_grad()

    def _epoch(self, epoch: int, tick: Callable[[float], None]) -> float:
        """The mean loss of the epoch's steps."""
        settings, rng = self.settings, np.random.default_rng([self.seed, epoch])
        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        order = self.objective.order(rng, self.steps * settings.batch)
        if settings.is_own:
            # A user's network keeps its dropout, which draws from the global generator. Such jobs run one at a time.
            torch.manual_seed(generator.initial_seed())
        self._thaw(epoch)
        losses = []
        for step, batch in enumerate(order.reshape(self.steps, -1)):
            done = (epoch * self.steps + step + 0.5) / (self.epochs * self.steps)
            for group in self.optimizer.param_groups:
                group["lr"] = group["peak"] * schedule.rate(settings, epoch, done)
            losses.append(
                self._step_in_float16(batch, generator) if self.scaler.is_enabled() else self._step(batch, generator)
            )
            tick(done)
        finished = [loss for loss in losses if loss is not None]
        return float(torch.stack(finished).mean()) if finished else np.nan

    def _step(self, batch: Rows, generator: torch.Generator) -> Tensor:
        self.optimizer.zero_grad()
        total = torch.zeros((), device=self.pixels.device)
        for part in np.array_split(batch, self.parts):
            loss = self._loss(part, generator) * (len(part) / len(batch))
            self.scaler.scale(loss).backward()
            total += loss.detach()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return total

    def _step_in_float16(self, batch: Rows, generator: torch.Generator) -> Tensor | None:
        """A step that overflows gives None, and leaves no trace.

        The scaler then skips the weights' update, but batch normalisation has already taken in the infinities.
        """
        statistics = [buffer.clone() for buffer in self.network.buffers()]
        loss = self._step(batch, generator)
        if loss.isfinite():
            return loss
        for buffer, before in zip(self.network.buffers(), statistics, strict=True):
            buffer.copy_(before)
        return None

    def _thaw(self, epoch: int) -> None:
        for group in self.optimizer.param_groups:
            for parameter in group["params"]:
                parameter.requires_grad = schedule.is_learning(self.settings, epoch, group["depth"])
        # A frozen backbone keeps its normalisation statistics too.
        self.network.train(schedule.is_learning(self.settings, epoch, 1.0))

    def _loss(self, batch: Rows, generator: torch.Generator) -> Tensor:
        rows, targets = self.training.train[batch], self.training.targets[batch]
        pixels = dict(zip(self.views, self.pixels.of(self.views, rows), strict=True))
        pictures = augment_views(pixels, self.settings.augment, generator)
        if self.settings.mixup:
            pictures, targets = mixed(pictures, targets, generator)
        if self.teachers:
            targets = blended(self.teachers.probabilities(rows, pictures), targets)
        with hardware.autocast(self.pixels.device, self.dtype):
            logits = self.network.logits([pictures[view] for view in self.network.views])
        return self.objective.loss(logits, targets)

    def _tuning_scores(self) -> dict[str, float]:
        scheme, true_labels = self.training.scheme, self.training.true_labels
        if not len(true_labels):
            return {}
        flips, self.network.flips = self.network.flips, False
        logits = infer(self.network, self.pixels, self.training.tune, self.images_at_once, exact=False)[0]
        self.network.flips = flips
        probabilities = scheme.probabilities(logits)
        if not np.isfinite(probabilities).all():
            raise self._diverged()
        return {
            "tune_loss": scheme.log_loss(probabilities, true_labels) / true_labels.size,
            "tune_accuracy": float(np.mean(scheme.choose(probabilities) == true_labels)),
        }

    def _diverged(self) -> RunError:
        return RunError(f"Training {self.settings.backbone} diverged. Lower the rate with --set lr=VALUE.")

    def _best_epoch(self) -> int:
        """The highest tuning accuracy; among equals the lowest loss, or with no tuning part the latest."""
        ranks = [(h.get("tune_accuracy", 0), -h.get("tune_loss", 0), epoch) for epoch, h in enumerate(self.history)]
        return max(ranks)[2]

    def _out_of_patience(self) -> bool:
        if not self.settings.patience or not self.history:
            return False
        start = max(self._best_epoch() + 1, self.settings.phases.fully_unfrozen if self.settings.phases else 0)
        return len(self.history) - start >= self.settings.patience

    def _stateful(self) -> dict[str, Any]:
        return {"network": self.network, "optimizer": self.optimizer, "scaler": self.scaler}

    def _save(self, checkpoint: Path) -> None:
        state = {name: part.state_dict() for name, part in self._stateful().items()}
        with atomic_file(checkpoint) as stream:
            torch.save(state | {"history": self.history, "best": self.best}, stream)

    def _restore(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, part in self._stateful().items():
            # A checkpoint from another precision has an empty scaler, and float16 then starts a new one.
            if state[name]:
                part.load_state_dict(state[name])
        self.history, self.best = state["history"], state["best"]
