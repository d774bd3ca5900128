"""The review app on a sample of 2,000 synthetic cells: opening it, correcting it, and eight clients at once.

python -m benchmarks.review_app SCRATCH
"""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import numpy as np
from support import browser_page, served

import spermorph
from benchmarks.common import run_sections, seconds_of, synthetic, vacant
from benchmarks.speed import analyse

CLIENTS, SECONDS = 8, 60


def client(address):
    return httpx.Client(base_url=address, trust_env=False, timeout=120)


def spread(seconds):
    return "median {:.0f} ms, 95th centile {:.0f} ms".format(*1000 * np.percentile(seconds, [50, 95]))


def correct(web, cell):
    web.post("/api/samples/S/review", json={"cells": [cell], "labels": ["Normal"]}).raise_for_status()


def in_browser(address):
    with browser_page() as page:
        page.goto(address)
        link = page.get_by_role("link", name="S (synthetic)")
        link.wait_for()
        started = time.perf_counter()
        link.click()
        page.locator(".tile img").last.wait_for()
        page.locator(".tile img").evaluate_all("images => Promise.all(images.map(image => image.decode()))")
        print(f"gallery: usable in {time.perf_counter() - started:.2f} s, {page.locator('.tile').count()} cells a page")


def under_load(address, cells, photographs):
    end = time.monotonic() + SECONDS

    def reviewer(seed):
        rng, seconds = random.Random(seed), []
        with client(address) as web:
            while time.monotonic() < end:
                cell = rng.choice(cells)
                web.get(f"/api/samples/S/cells/{cell}/tile.jpg").raise_for_status()
                seconds.append(seconds_of(correct, web, cell))
        return seconds

    with ThreadPoolExecutor(CLIENTS) as pool, client(address) as web:
        reviews = pool.map(reviewer, range(CLIENTS))
        for analyses in count(1):
            analyse(web, photographs, f"other-{analyses}")
            if time.monotonic() > end:
                break
        seconds = [one for of in reviews for one in of]
        recorded = sum(change["kind"] == "review" for change in web.get("/api/samples/S/history").json())
    print(f"{CLIENTS} clients, {analyses} analyses: {len(seconds)} corrections with no error, {spread(seconds)}")
    return recorded - len(seconds)


def review(scratch):
    folder = vacant(scratch / "served")
    scored = spermorph.analyze(synthetic(scratch, fields=265), folder / "S")["cells_scored"]
    cells = [cell.id for cell in spermorph.open_sample(folder / "S").scoring().scored]
    with served(folder) as (address, _), client(address) as web:
        print(f"{scored:,} cells")
        in_browser(address)
        print("a correction:", spread([seconds_of(correct, web, cell) for cell in cells[:100]]))
        assert under_load(address, cells, synthetic(scratch, fields=30)) == 100, "a correction was lost"


if __name__ == "__main__":
    run_sections({"review": review})
