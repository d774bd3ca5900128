"""The real images that SPERMORPH_DATA points to, and scores against their publishers' outlines."""

import json
import os
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import spermorph
from spermorph.imaging import decode
from spermorph.imaging.heads import find_head
from spermorph.imaging.tails import trace_tail

DATA = Path(os.environ.get("SPERMORPH_DATA", "no-data"))


def outlined_fields(step=1):
    """Each Sperm Parsing field, with a dict from part to polygons for each of its cells."""
    for path in sorted((DATA / "SpermParsing" / "fields").glob("*.jpg"))[::step]:
        cells = defaultdict(lambda: defaultdict(list))
        for shape in json.loads((path.parents[1] / "outlines" / f"{path.stem}.json").read_bytes())["shapes"]:
            cells[shape["group_id"]][shape["label"]].append(np.array(shape["points"]))
        yield decode.read(path), [cell for cell in cells.values() if cell["Nucleus"] or cell["Acrosome"]]


def filled(polygons, shape):
    mask = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.rint(polygon * 16).astype(np.int32)], 1, shift=4)
    return mask


def head_mask(cell, shape):
    parts = filled(cell["Nucleus"] + cell["Acrosome"] + cell["Vacuole"], shape)
    closed = cv2.morphologyEx(parts, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outline = max(cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=cv2.contourArea)
    return cv2.drawContours(np.zeros_like(parts), [outline], 0, 1, cv2.FILLED), outline[:, 0]


def axes(outline):
    """Length and width along the principal axes."""
    moments = cv2.moments(outline)
    angle = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    turned = (outline[:, 0] + 1j * outline[:, 1]) * np.exp(-1j * angle)
    return np.ptp(turned.real), np.ptp(turned.imag)


def resized(zoom):
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return lambda image: (cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=method), zoom, None)


def through_eyepiece(image):
    lit = cv2.circle(np.zeros(image.shape[:2], np.uint8), (640, 512), 500, 1, cv2.FILLED)
    return image * lit[..., None], 1, lit


def restained(order):
    return lambda image: (np.ascontiguousarray(image[..., order]), 1, None)


def whole_cell_scores(step=1):
    """On crops around each outlined cell, tail and all: how often the head view finds its head, and points it right.

    Also the mean share of a cell's outlined tail that lies in the box which `analyze` cuts for a tail model.
    """
    found, pointed, boxed = [], [], []
    for image, cells in outlined_fields(step):
        heads = [cell.head for cell in spermorph.load_finder().find(image).cells]
        for cell in filter(lambda cell: cell["Tail"] and cell["Midpiece"], cells):
            points = np.vstack([polygon for polygons in cell.values() for polygon in polygons])
            (left, top), (right, bottom) = (
                np.maximum(points.min(0) - 40, 0).astype(int),
                (points.max(0) + 40).astype(int),
            )
            mask, head = head_mask(cell, image.shape)[0], find_head(image[top:bottom, left:right])
            found.append(bool(head and mask[int(head.y + top), int(head.x + left)]))
            if found[-1]:
                neck = np.vstack(cell["Midpiece"]).mean(0) - (head.x + left, head.y + top)
                pointed.append(neck @ (np.cos(head.angle), np.sin(head.angle)) > 0)
            for head in (head for head in heads if mask[int(head.y), int(head.x)]):
                path, tail = (
                    trace_tail(image, complex(head.x, head.y), head.length, head.angle)[0],
                    np.argwhere(filled(cell["Tail"], image.shape))[:, ::-1],
                )
                corners = np.c_[path.real, path.imag]
                within = (tail >= corners.min(0) - 0.7 * head.length) & (tail <= corners.max(0) + 0.7 * head.length)
                boxed.append(within.all(axis=1).mean())
    return {"cells": len(found), "found": np.mean(found), "pointed": np.mean(pointed), "tail_in_box": np.mean(boxed)}
