"""A laboratory's commands, with no PyTorch, no outward connection and no UTF-8 locale."""

import os
import shutil
import subprocess
import sys

import httpx
import pytest
from support import put, served

WATCHED = """
import os, sys, warnings

class NoPyTorch:
    def find_spec(self, name, *_):
        if name in ("torch", "timm"):
            raise ModuleNotFoundError(name, name=name)

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo") and "127.0.0.1" not in str(arguments):
        os._exit(99)

sys.meta_path.insert(0, NoPyTorch())
sys.addaudithook(watch)
warnings.filterwarnings("error", category=EncodingWarning, module="spermorph")
from spermorph.cli.app import main
main()
"""
COMMAND = [sys.executable, "-X", "warn_default_encoding", "-c", WATCHED]


@pytest.fixture(autouse=True)
def legacy_locale(monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)


def watched(*arguments, before=()):
    return subprocess.run([*before, *COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8")


def test_commands(crops, photographs, tmp_path):
    foreign = put(tmp_path / "ölçüm" / "細胞.jpg", (photographs / "synthetic-field-0.jpg").read_bytes())
    for arguments in (
        ["predict", foreign],
        ["explain", next(crops.rglob("*.png")), "--out", tmp_path / "heat"],
        ["adapt", crops, "--out", tmp_path / "ours"],
        ["analyze", foreign, "--out", tmp_path / "S", "--um-per-pixel", "0.07", "--model", tmp_path / "ours"],
    ):
        done = watched(*arguments)
        assert done.returncode == 0, done.stderr
    refused = watched("train", crops, "--out", tmp_path / "run")
    assert refused.returncode == 2 and '".[train]"' in refused.stderr


def test_serve(sample, crops):
    with (
        served(sample.path.parent, COMMAND) as (address, server),
        httpx.Client(base_url=address, trust_env=False, timeout=60) as web,
    ):
        assert web.post("/api/classify", files=[("files", next(crops.rglob("*.png")).read_bytes())]).json()[0]["label"]
        for path in ("/", "/api/samples/S-1/cells/1/heat.jpg", "/api/samples/S-1/files/report.html"):
            assert web.get(path).status_code == 200
        assert server.poll() is None


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not on the PATH")
def test_no_native_library_connects_either(photographs, tmp_path):
    trace = [
        "strace",
        "--follow-forks",
        "--seccomp-bpf",
        "--trace=connect,sendto,execve",
        "--output",
        os.fspath(tmp_path / "calls"),
    ]
    assert watched("analyze", photographs, "--out", tmp_path / "S", before=trace).returncode == 0
    calls = (tmp_path / "calls").read_text()
    assert "execve" in calls and "AF_INET" not in calls
