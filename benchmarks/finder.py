"""The finder against real outlines, its steadiness, and its speed: python -m benchmarks.finder SCRATCH [SECTION]..."""

import math
import shutil
import sys
from collections import Counter
from itertools import cycle, islice

import cv2
import finder_scores as scores
import numpy as np
import real
from real import DATA

import spermorph
from benchmarks.common import measured, run_sections, seconds_of, vacant
from spermorph.imaging import decode
from spermorph.parallel import cores, ordered_map

FIELDS = sorted((DATA / "SpermParsing" / "fields").glob("*.jpg"))
STEADY = ("length", "width", "ratio", "ellipticity", "acrosome_share")
FOLDS = 2
FOLD_TRAINING = {"steps": 2000, "batch": 6}


def show(title, values):
    print(f"{title}:", ", ".join(f"{name} {value:.3g}" for name, value in values.items()))


def parsing(scratch):
    finder = spermorph.load_finder()
    show("as they are", scores.parsing_scores(finder))
    changes = {"half size": real.resized(0.5), "double size": real.resized(2), "round mask": real.through_eyepiece}
    for name, change in (changes | {"green": real.restained([1, 0, 2])}).items():
        show(name, scores.parsing_scores(finder, change, parts=False))


def scian(scratch):
    for name, nuisance in scores.NUISANCES.items():
        show(name, scores.scian_scores(spermorph.load_finder(), nuisance))


def kept(scratch):
    finder = spermorph.load_finder()
    show("three fields in one", scores.kept_when_crowded(finder))
    for factor in (0.55, 1.8):
        show(f"redrawn at {factor}", scores.kept_when_redrawn(finder, factor))


def steadiness(scratch):
    """How far a head's measurements move when its photograph is changed: the median, and the 95th centile."""
    finder = spermorph.load_finder()
    changes = {
        "turned by 37°": (37, 1, lambda image: image),
        "half size": (0, 0.5, lambda image: image),
        "double size": (0, 2, lambda image: image),
        "green dye": (0, 1, lambda image: np.ascontiguousarray(image[..., [1, 0, 2]])),
        "paler dye": (0, 1, lambda image: np.uint8(230 * (image / 230) ** 0.6)),
        "JPEG at 60": (0, 1, lambda image: decode.decode(decode.encode(image, quality=60))),
    }
    before = [(image, scores.counted(finder.find(image))) for image in map(decode.read, FIELDS[::2])]
    for name, (angle, zoom, recolour) in changes.items():
        moves = []
        for image, cells in before:
            turn = cv2.getRotationMatrix2D((640, 512), angle, 1)
            turned = cv2.warpAffine(image, turn, (1280, 1024), borderValue=np.median(image, axis=(0, 1)))
            after = scores.counted(finder.find(recolour(real.resized(zoom)(turned)[0])))
            for cell in cells:
                at = turn @ (cell.head.x, cell.head.y, 1)
                for same in (one for one in after if np.hypot(*(np.array([one.head.x, one.head.y]) / zoom - at)) < 15):
                    old, new = (np.array([one.measurements[key] for key in STEADY]) for one in (cell, same))
                    moves.append(np.abs(np.r_[new[:2] / zoom / old[:2] - 1, new[2:] - old[2:]]))
        centiles = np.percentile(moves, [50, 95], axis=0).T
        print(
            f"{name}, {len(moves)} heads:",
            ", ".join(f"{key} {a:.3f} ({b:.3f})" for key, (a, b) in zip(STEADY, centiles, strict=True)),
        )


def crops(scratch):
    finder = spermorph.load_finder()
    for folder in sorted((DATA / "HuSHeM").iterdir()):
        found = [cell for path in sorted(folder.iterdir()) for cell in finder.find_in_crop(decode.read(path)).cells]
        medians = {key: np.median([cell.measurements.get(key, np.nan) for cell in found]) for key in (*STEADY, "taper")}
        show(
            f"{folder.name}, {len(list(folder.iterdir()))} crops",
            {**Counter(cell.excluded or "counted" for cell in found), **medians},
        )


def refusal(scratch):
    finder = spermorph.load_finder()
    for path in sorted((DATA / "NotSmears").iterdir()):
        seconds = seconds_of(lambda path: finder.find(decode.read(path)), path)
        print(f"{path.name}: {seconds:.2f} s, {finder.find(decode.read(path)).problem}")


def outlined(scratch):
    """Finders that also learn from real outlines, each scored on the fields that it has not seen."""
    fields = list(real.outlined_fields())
    for fold, held_out in enumerate(np.array_split(np.arange(len(FIELDS)), FOLDS)):
        if not (folder := scratch / f"outlined-{fold}").exists():
            spermorph.train_finder(folder, np.delete(FIELDS, held_out).tolist(), **FOLD_TRAINING)
        for name, finder in (("drawn only", None), ("with outlines", folder)):
            unseen = [fields[index] for index in held_out]
            show(f"fold {fold + 1}, {name}", scores.parsing_scores(spermorph.load_finder(finder), fields=unseen))


def field_folder(scratch, count):
    if not (folder := scratch / f"real-fields-{count}").exists():
        folder.mkdir()
        for index, path in enumerate(islice(cycle(FIELDS), count)):
            shutil.copyfile(path, folder / f"{index:04}.jpg")
    return folder


def speed(scratch):
    """Both are loaded and warmed first, read the same 30 files, and may use every core."""
    import torch
    from torchvision.models.detection import maskrcnn_resnet50_fpn

    finder, paths = spermorph.load_finder(), FIELDS[:30]
    torch.manual_seed(0)
    torch.set_num_threads(cores())
    rival = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None, num_classes=6).eval()

    def ours(paths):
        head_length = finder.sample_head_length(paths, decode.read)
        list(ordered_map(lambda path: finder.find(decode.read(path), head_length), paths))

    @torch.inference_mode()
    def theirs(paths):
        for path in paths:
            rival([torch.tensor(decode.read(path)).permute(2, 0, 1) / 255])

    def analyze(paths):
        spermorph.analyze(paths, vacant(scratch / "out"))

    seconds = {}
    for name, work in (("Mask R-CNN R50", theirs), ("the finder", ours), ("analyze, to a report", analyze)):
        work(paths[:1])
        seconds[name] = seconds_of(work, paths)
    for command in ("measure", "analyze"):
        arguments = command, field_folder(scratch, 30), "--out", vacant(scratch / "out")
        seconds[f"spermorph {command}, from start to exit"] = measured(sys.executable, "-m", "spermorph", *arguments)[0]
    for name, taken in seconds.items():
        print(f"30 fields on {cores()} cores, {name}: {taken:.2f} s, {seconds['Mask R-CNN R50'] / taken:.1f} times")


def memory(scratch):
    """Three photographs of 50 megapixels, each a real field side by side with itself."""
    path = vacant(scratch / "large")
    path.mkdir()
    for name, zoom in (("heads of 200 px", 2.3), ("heads of 88 px", 1)):
        for field in FIELDS[:3]:
            repeats = math.ceil(7 / zoom)
            picture = np.tile(real.resized(zoom)(decode.read(field))[0], (repeats, repeats, 1))[:6144, :8192]
            (path / field.name).write_bytes(decode.encode(picture))
        seconds, peak = measured(sys.executable, "-m", "spermorph", "analyze", path, "--out", vacant(scratch / "out"))
        print(f"{name}: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    sections = (parsing, scian, kept, steadiness, crops, refusal, speed, memory, outlined)
    run_sections({section.__name__: section for section in sections})
