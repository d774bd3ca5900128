"""What a GPU needs, as far as a CPU can show it. Cards are stood in for by their properties."""

import threading
from pathlib import Path

import numpy as np
import pytest
import torch

import spermorph
from spermorph.errors import RunError
from spermorph.inference import model
from spermorph.recipes.load import load_recipe
from spermorph.runs import Run
from spermorph.training import dispatch, hardware, loop, memory
from spermorph.training.jobs import training_targets
from spermorph.training.networks import Classifier
from spermorph.training.pixels import Pixels, cut_all

CPU, GPUS = torch.device("cpu"), [torch.device("cuda", index) for index in range(2)]


@pytest.fixture
def trainer_in(run, tmp_path, monkeypatch):
    opened = Run.open(run)
    member = opened.members["net"]
    cut_all(opened.dataset, opened.design.hashes, opened.wanted_views, tmp_path)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)

    def make(dtype, epochs):
        monkeypatch.setattr(hardware, "fast_dtype", lambda device: dtype)
        settings = member.settings.model_copy(update={"epochs": epochs, "batch": 4, "epoch_length": 0.1})
        training = training_targets(opened, opened.split(), member)
        return loop.Trainer(Classifier(settings, 3), settings, Pixels(tmp_path, settings.views, CPU), training, 0)

    return make


@pytest.mark.parametrize(("first", "then"), [(torch.bfloat16, torch.float16), (torch.float16, torch.float32)])
def test_a_checkpoint_resumes_in_another_precision(trainer_in, first, then, tmp_path):
    stopped, resumed = trainer_in(first, 1), trainer_in(then, 2)
    stopped.fit(tmp_path / "checkpoint")
    resumed.fit(tmp_path / "checkpoint")
    assert len(resumed.history) == 2 and resumed.history[0] == stopped.history[0]


def overflowing(trainer, steps):
    calls = iter(range(10**6))
    tower = trainer.network.each_tower()[0]
    tower.register_forward_pre_hook(lambda _, inputs: inputs[0] * 1e9 if next(calls) in steps else None)
    return trainer


def test_one_overflow_in_float16_is_passed_over_but_not_an_epoch_of_them(trainer_in):
    trainer = overflowing(trainer_in(torch.float16, 2), {1})
    trainer.fit()
    assert all(value.isfinite().all() for value in trainer.network.state_dict().values())
    assert np.isfinite([epoch["loss"] for epoch in trainer.history]).all()
    with pytest.raises(RunError, match="diverged"):
        overflowing(trainer_in(torch.float16, 2), range(100)).fit()


def test_activations_are_counted_as_a_real_backward_pass_keeps_them():
    (settings,) = load_recipe("quick", {"view": "head", "weights": "random"}).members.values()
    kept, network = {}, Classifier(settings, 2).train()
    weights = {weight.data_ptr() for weight in network.parameters()}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        network.logits([torch.zeros(8, 3, 64, 64)])
    real = sum(tensor.numel() for address, tensor in kept.items() if address not in weights)
    assert 8 * memory.footprint(settings).activations == pytest.approx(real, rel=0.05)


def test_a_batch_is_run_in_as_many_parts_as_the_card_needs(monkeypatch):
    monkeypatch.setattr(hardware, "fast_dtype", lambda device: torch.bfloat16)
    largest = load_recipe("fusion").members["l"]
    assert 9e9 < memory.needed_bytes(largest, GPUS[0], largest.accumulate) < 16e9
    for gigabytes, parts in ((40, 2), (8, 4), (0.1, 16)):
        monkeypatch.setattr(memory, "usable_bytes", lambda device, gigabytes=gigabytes: gigabytes * 1e9)
        assert memory.parts_that_fit(largest, GPUS[0]) == parts


def test_workers_on_one_node_take_different_cards_and_a_third_waits(monkeypatch, tmp_path):
    monkeypatch.setattr(hardware, "card_id", lambda device: f"card-{device.index}")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    third = []

    def work():
        with dispatch._claimed(GPUS) as device:
            third.append(device)

    with dispatch._claimed(GPUS) as first:
        with dispatch._claimed(GPUS) as second:
            (waiting := threading.Thread(target=work)).start()
            waiting.join(0.6)
            assert [first, second] == GPUS and not third
        waiting.join()
    assert third == [second]


def test_tf32_is_off_until_the_last_job_ends():
    assert torch.backends.cudnn.allow_tf32
    with hardware.without_tf32():
        with hardware.without_tf32():
            pass
        assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32


def test_no_copy_to_a_device_is_left_unfinished():
    assert not [file for file in Path(spermorph.__file__).parent.rglob("*.py") if b"non_blocking" in file.read_bytes()]


def test_a_gpu_provider_takes_the_lanes_only_of_a_model_that_it_runs(run, monkeypatch):
    monkeypatch.setattr(model, "gpu_providers", lambda: [("CUDAExecutionProvider", {})])
    monkeypatch.setattr(model, "cores", lambda: 4)
    assert (spermorph.load_model("screen").lanes, spermorph.load_model(run).lanes) == (4, 1)
