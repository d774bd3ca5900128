"""The one training loop, for flat networks, splitters, specialists and students."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from spermorph.data.folds import Rows
from spermorph.errors import RunError
from spermorph.files import atomic_file
from spermorph.recipes.schema import Network
from spermorph.training import hardware, schedule
from spermorph.training.augment import augment
from spermorph.training.networks import Classifier
from spermorph.training.pixels import Pixels

Floats = NDArray[np.float32]

CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class TrainingTargets:
    """What a job may learn from. `targets` is (rows of train, classes); `true_labels` has a class per row of tune."""

    train: Rows
    targets: Floats
    tune: Rows
    true_labels: Rows


def infer(network: Classifier, pixels: Pixels, rows: Rows, batch: int, exact: bool = True) -> tuple[Floats, Floats]:
    """Logits and features. `exact` is float32, as in the exported model; otherwise the training precision."""
    dtype = torch.float32 if exact else hardware.fast_dtype(pixels.device)
    logits = np.empty((len(rows), network.linear.out_features), np.float32)
    features = np.empty((len(rows), network.linear.in_features), np.float32)
    network.eval()
    with torch.no_grad(), _autocast(pixels.device, dtype):
        for start in range(0, len(rows), batch):
            part = slice(start, start + batch)
            logits[part], features[part] = (output.float().cpu().numpy() for output in network(*pixels[rows[part]]))
    return logits, features


def _autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, dtype=None if dtype == torch.float32 else dtype, enabled=dtype != torch.float32)


class Trainer:
    """Trains a network in place. Each epoch draws from its own seed, so a resumed job equals an unbroken one."""

    def __init__(
        self, network: Classifier, settings: Network, pixels: Pixels, training: TrainingTargets, seed: int
    ) -> None:
        self.network, self.settings, self.pixels, self.training, self.seed = network, settings, pixels, training, seed
        hardware.place(network, pixels.device)
        if settings.checkpointing:
            for tower in network.each_tower():
                tower.backbone.set_grad_checkpointing()
        self.dtype = hardware.fast_dtype(pixels.device)
        self.optimizer = schedule.make_optimizer(network, settings)
        self.scaler = torch.GradScaler(pixels.device.type, enabled=self.dtype == torch.float16)
        self.targets = torch.from_numpy(training.targets).to(pixels.device)
        self.epochs = schedule.epochs(settings, len(training.train))
        self.steps = schedule.steps_per_epoch(settings, len(training.train))
        self.history: list[dict[str, float]] = []
        self.best: dict[str, Tensor] = {}

    def fit(self, checkpoint: Path | None = None, tick: Callable[[float], None] = lambda done: None) -> None:
        """`tick` hears the share that is done after every step, and may raise to stop the job."""
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
        saved = time.monotonic()
        while len(self.history) < self.epochs and not self._out_of_patience():
            loss = self._epoch(len(self.history), tick)
            if not np.isfinite(loss):
                raise RunError(f"Training {self.settings.backbone} diverged. Lower the rate with --set lr=VALUE.")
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
        settings, rng = self.settings, np.random.default_rng([self.seed, epoch])
        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        images, drawn = len(self.training.train), self.steps * settings.batch
        order = np.concatenate([rng.permutation(images) for _ in range(-(-drawn // images))])[:drawn]
        self._thaw(epoch)
        total = torch.zeros((), device=self.pixels.device)
        for step, batch in enumerate(order.reshape(self.steps, -1)):
            done = (epoch * self.steps + step + 0.5) / (self.epochs * self.steps)
            for group in self.optimizer.param_groups:
                group["lr"] = group["peak"] * schedule.rate(settings, epoch, done)
            self.optimizer.zero_grad()
            # Batch normalisation needs two images at the least.
            for part in np.array_split(batch, min(settings.accumulate, settings.batch // 2)):
                loss = self._loss(part, generator) * (len(part) / len(batch))
                self.scaler.scale(loss).backward()
                total += loss.detach()
            self.scaler.step(self.optimizer)
            self.scaler.update()
            tick(done)
        return float(total) / self.steps

    def _thaw(self, epoch: int) -> None:
        for group in self.optimizer.param_groups:
            for parameter in group["params"]:
                parameter.requires_grad = schedule.is_learning(self.settings, epoch, group["depth"])
        # A frozen backbone keeps its normalisation statistics too.
        self.network.train(schedule.is_learning(self.settings, epoch, 1.0))

    def _loss(self, batch: Rows, generator: torch.Generator) -> Tensor:
        views = zip(self.pixels[self.training.train[batch]], self.pixels.views, strict=True)
        inputs = [augment(pixels, view, self.settings.augment, generator) for pixels, view in views]
        targets = self.targets[torch.from_numpy(batch)]
        with _autocast(self.pixels.device, self.dtype):
            logits = self.network.logits(inputs)
        return functional.cross_entropy(logits.float(), targets, label_smoothing=self.settings.smoothing)

    def _tuning_scores(self) -> dict[str, float]:
        if not len(self.training.tune):
            return {}
        batch = max(1, self.settings.batch // self.settings.accumulate)
        flips, self.network.flips = self.network.flips, False
        logits = infer(self.network, self.pixels, self.training.tune, batch, exact=False)[0]
        self.network.flips = flips
        loss = functional.cross_entropy(torch.from_numpy(logits), torch.from_numpy(self.training.true_labels))
        return {
            "tune_loss": float(loss),
            "tune_accuracy": float(np.mean(logits.argmax(1) == self.training.true_labels)),
        }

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
            part.load_state_dict(state[name])
        self.history, self.best = state["history"], state["best"]
