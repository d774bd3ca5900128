"""What several test modules share."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import tifffile
from real import DATA

from spermorph.data.synthetic.pictures import draw_crop, draw_field
from spermorph.imaging.decode import encode

needs_data = pytest.mark.skipif("SPERMORPH_DATA" not in os.environ, reason="set SPERMORPH_DATA to the real images")
HUSHEM = DATA / "HuSHeM"
FIELDS = sorted((DATA / "SpermParsing" / "fields").glob("*.jpg"))
COMMAND = [sys.executable, "-m", "spermorph"]

# Real timm architectures of a few layers, with random weights, so that no test downloads anything.
TINY = """
[defaults]
backbone = "test_resnet"
weights = "random"
view = "head"
size = 32
epochs = 6
batch = 16
lr = 3e-3
"""
SHAPES = ("Normal", "TaperedHead", "DoubleHead")


def cli(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def crop(label="Normal", seed=0, stain="Beslab"):
    return draw_crop(label, stain, np.random.default_rng(seed))[0]


def labelled_folder(folder, counts, seed=0, stain="Beslab"):
    for number, (label, count) in enumerate(counts.items()):
        for index in range(count):
            put(
                folder / label / f"synthetic-{label}-{index}.png",
                encode(crop(label, [seed, number, index], stain), ".png"),
            )
    return folder


def field(seed=0, cells=8, stain="Beslab", head=60):
    return draw_field(["Normal", "TaperedHead"] * (cells // 2), stain, np.random.default_rng(seed), head)


def microscope_file(seeds, um_per_pixel):
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream, ome=True) as file:
        for seed in seeds:
            sizes = {"PhysicalSizeX": um_per_pixel, "PhysicalSizeY": um_per_pixel}
            file.write(field(seed)[0].astype(np.uint16) * 16, photometric="rgb", metadata=sizes)
    return stream.getvalue()


def smear(folder, seeds):
    for seed in seeds:
        put(folder / f"synthetic-field-{seed}.jpg", encode(field(seed)[0]))
    return folder


@contextmanager
def served(folder, command=COMMAND):
    """A real server on a free loopback port. Gives its address and process."""
    with subprocess.Popen([*command, "serve", str(folder), "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+(?=/)", server.stdout.readline())[0], server
        finally:
            server.kill()


@contextmanager
def browser_page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
        browser.close()
