"""What a caller may give as crops: files, folders, arrays, Pillow images, and a DataFrame's paths."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image as PillowImage

from spermorph.data.records import DataFrame, read_csv
from spermorph.data.table import PATH_SPELLINGS
from spermorph.errors import SpermorphError
from spermorph.files import PathLike
from spermorph.imaging import decode, search
from spermorph.imaging.decode import Image

Input = PathLike | NDArray[Any] | PillowImage
Inputs = Input | Iterable[Input] | DataFrame

_NUMBERS = "buif"
"""NumPy's kinds of array that can hold pixels."""


def named_inputs(inputs: Inputs) -> Iterator[tuple[str, Input]]:
    """Each crop with the name that its row will have. A folder gives all of its images."""
    for index, source in enumerate(_each(inputs)):
        if isinstance(source, str | os.PathLike):
            yield from ((path, path) for path in search.image_paths([Path(source)]))
        elif isinstance(source, PillowImage):
            yield f"image {index}", source
        else:
            yield f"array {index}", _array(source)


def _each(inputs: Any) -> Iterable[Any]:
    if isinstance(inputs, DataFrame):
        table = read_csv(inputs, {"path": PATH_SPELLINGS}, ["path"])
        paths = [record.get("path", "") for _, record in table.records()]
        if len(paths) != len(inputs.index) or not all(paths):
            raise SpermorphError("The DataFrame has a row without a path. Fill it in, or drop the row.")
        return paths
    is_one = isinstance(inputs, str | os.PathLike | PillowImage) or getattr(inputs, "ndim", 0) in (2, 3)
    if not is_one and (isinstance(inputs, bytes | dict) or not isinstance(inputs, Iterable)):
        raise _wrong_type(inputs)
    return [inputs] if is_one else inputs


def _array(source: Any) -> NDArray[Any]:
    try:
        array = np.asarray(source)
    except (ValueError, TypeError, RuntimeError):
        raise _wrong_type(source) from None
    if array.dtype.kind not in _NUMBERS or not array.ndim:
        raise _wrong_type(source)
    return array


def _wrong_type(given: object) -> SpermorphError:
    return SpermorphError(
        f"A crop cannot be given as {type(given).__name__}. Give a path, a Pillow image, an RGB array, "
        "a list of these, or a DataFrame with the column path."
    )


def read_input(source: Input) -> Image:
    if isinstance(source, PillowImage):
        return decode.from_pillow(source)
    return decode.from_array(source) if isinstance(source, np.ndarray) else decode.read(Path(source))
