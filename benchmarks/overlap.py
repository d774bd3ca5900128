"""How many cells that two photographs share are paired, and how many are paired wrongly.

python -m benchmarks.overlap SCRATCH [SECTION...]
"""

from collections import Counter
from itertools import permutations
from statistics import median

import numpy as np
from real import DATA
from retakes import Shot, indexed, overlaps, photograph, true_pairs
from support import field

import spermorph
from benchmarks.common import run_sections, seconds_of
from spermorph.imaging import decode
from spermorph.imaging.best_view import is_better, view_of
from spermorph.imaging.overlap import OverlapIndex

DRAWN_FIELDS, REVISITED = 2000, 100

# Two photographs are cut from each picture: their width and height, the step between them (all as shares of the
# picture), and what else differs in the second.
CASES = {
    "retake, 6 px of drift": (0.98, 0.98, 0.005, {}),
    "retake, turned 8° and zoomed 2%": (0.8, 0.8, 0.015, {"degrees": 8, "zoom": 1.02}),
    "retake, darker, blurred, JPEG 40": (0.98, 0.98, 0.005, {"exposure": 0.7, "blur": 2, "quality": 40}),
    "a third shared": (0.6, 1, 0.4, {}),
    "a third shared, turned 5°, darker, JPEG 60": (0.58, 0.9, 0.387, {"degrees": 5, "exposure": 0.8, "quality": 60}),
    "a sixth shared": (0.545, 1, 0.455, {}),
}


def with_heads(shot):
    shot.heads = [cell.head for cell in spermorph.load_finder().find(shot.image).cells if cell.excluded != "debris"]
    return shot


def real_fields():
    return [decode.read(path) for name in ("SpermParsing", "SCIAN") for path in sorted(DATA.glob(f"{name}/fields/*"))]


def drawn_field(seed):
    return field(seed, cells=(2, 4, 8, 12, 20)[seed % 5])[0]


def two_shots(image, case, rng):
    across, down, step, changes = CASES[case]
    height, width = image.shape[:2]
    middle, size = complex(width, height) / 2, (round(across * width), round(down * height))
    old = photograph(image, middle - step * width / 2, size, rng)
    return with_heads(old), with_heads(photograph(image, middle + step * width / 2, size, rng, **changes))


def is_whole(shot, index):
    head = shot.heads[index]
    return min(head.x, head.y, shot.size[0] - head.x, shot.size[1] - head.y) > head.length / 2


def tally(old, new, found):
    """Only a head that is whole in both photographs would be counted twice, so recall is of those."""
    true = true_pairs(new, old, median(head.length for head in old.heads) / 2) if old.heads else set()
    whole = {pair for pair in true if is_whole(new, pair[0]) and is_whole(old, pair[1])}
    kind = {1: "one", 2: "two"}.get(len(whole), "more")
    return Counter({f"shared {kind}": len(whole), f"paired {kind}": len(whole & found), "wrong": len(found - true)})


def summary(counts):
    parts = [f"{kind}: {counts[f'paired {kind}']}/{counts[f'shared {kind}']}" for kind in ("one", "two", "more")]
    return f"cells paired, by how many are shared: {', '.join(parts)}; wrong pairs: {counts['wrong']}"


def recall(scratch):
    rng = np.random.default_rng(0)
    for name, images in {"real": real_fields(), "drawn": [drawn_field(seed) for seed in range(50)]}.items():
        for case in CASES:
            counts = Counter()
            for old, new in (two_shots(image, case, rng) for image in images):
                counts += tally(old, new, {pair for one in overlaps(indexed(old), new) for pair in one.pairs})
            print(f"{name}, {case}: {summary(counts)}")


def real_pairs(scratch):
    shots = [with_heads(Shot(image, [])) for image in real_fields()]
    indices = [indexed(shot) for shot in shots]
    pairs = list(permutations(range(len(shots)), 2))
    matched = [(old, new) for old, new in pairs if overlaps(indices[old], shots[new])]
    print(f"{len(matched)} of {len(pairs)} ordered pairs of different real fields match: {matched}")


def many(scratch):
    """A sample of different drawn fields. Then its first fields, long past, each get a neighbour."""
    rng, loaded, stored, neighbours = np.random.default_rng(0), [], [], []
    index = OverlapIndex(lambda key: loaded.append(key) or decode.read(scratch / f"preview-{key}.jpg"))
    false, seconds = [], []
    for key in range(DRAWN_FIELDS):
        if key < REVISITED:
            neighbours.append(two_shots(drawn_field(key), "a third shared", rng))
        shot = neighbours[key][0] if key < REVISITED else with_heads(Shot(drawn_field(key), []))
        seconds.append(seconds_of(lambda new: false.extend(overlaps(index, new)), shot))
        index.add(key, shot.size, shot.heads)
        stored.append((key, shot.size, shot.heads))
        (scratch / f"preview-{key}.jpg").write_bytes(decode.encode(shot.image, quality=75))
    print(f"{len(false)} false matches among {DRAWN_FIELDS} drawn fields: {false}")
    print(f"{len(loaded) / DRAWN_FIELDS:.1f} previews loaded a field")
    print(f"the last 100 took {1000 * median(seconds[-100:]):.0f} ms each")
    rebuilt = OverlapIndex(None)
    print(f"rebuilding the index: {sum(seconds_of(rebuilt.add, *row) for row in stored):.2f} s")
    counts = Counter()
    for key, (old, new) in enumerate(neighbours):
        found = {one.field: set(one.pairs) for one in overlaps(index, new)}
        counts += tally(old, new, found.pop(key, set())) + Counter(wrong=sum(map(len, found.values())))
    print(f"a third shared with a field long past: {summary(counts)}")


def views(scratch):
    """Of two views of each real head, how often the first is judged better, and how often the second."""
    rng, replaced = np.random.default_rng(0), Counter()
    seconds = {"alike": {}, "darker, JPEG 60": {"exposure": 0.7, "quality": 60}, "blurred": {}}
    for image in real_fields():
        heads, size = with_heads(Shot(image, [])).heads, image.shape[1::-1]
        for name, changes in seconds.items():
            blur = median(head.length for head in heads) / 25 if heads and name == "blurred" else 0
            first = photograph(image, complex(*size) / 2, size, rng).image
            second = photograph(image, complex(*size) / 2, size, rng, blur=blur, **changes).image
            for head in heads:
                one, other = (view_of(head, size, picture, False) for picture in (first, second))
                replaced.update({(name, "heads"): 1, (name, "first"): is_better(one, other)})
                replaced[name, "second"] += is_better(other, one)
    for name in seconds:
        print(f"second view {name}:", ", ".join(f"{of} {replaced[name, of]:d}" for of in ("heads", "first", "second")))


if __name__ == "__main__":
    run_sections({"recall": recall, "real_pairs": real_pairs, "many": many, "views": views})
