import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import crop

from spermorph.errors import ImageError
from spermorph.imaging.decode import decode, encode, from_array

CLEAN = crop()


def saved(picture, kind, **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return stream.getvalue()


def deep(pixels, bits, suffix):
    scaled = np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)
    return cv2.imencode(suffix, scaled[..., ::-1] if scaled.ndim == 3 else scaled)[1].tobytes()


@pytest.mark.parametrize(
    ("mode", "kind"), [("RGB", "BMP"), ("RGB", "TIFF"), ("RGBA", "PNG"), ("RGBA", "TIFF"), ("CMYK", "TIFF")]
)
def test_lossless_forms_give_the_same_pixels(mode, kind):
    assert np.array_equal(decode(saved(Image.fromarray(CLEAN).convert(mode), kind)), CLEAN)


@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_colour_and_grey_keep_their_levels(bits, suffix):
    assert np.array_equal(decode(deep(CLEAN, bits, suffix)), CLEAN)
    assert np.array_equal(decode(deep(CLEAN[..., 1], bits, suffix)), CLEAN[..., [1, 1, 1]])


def test_a_palette_is_looked_up():
    palette = Image.fromarray(CLEAN).quantize()
    assert np.array_equal(decode(saved(palette, "PNG")), np.asarray(palette.convert("RGB")))


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_jpeg_is_turned_upright(mode):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = saved(Image.fromarray(np.rot90(CLEAN)).convert(mode), "JPEG", exif=exif, quality=98, subsampling=0)
    assert np.abs(decode(turned).astype(int) - CLEAN).mean() < 2


def test_black_under_transparency_is_not_taken_for_stain():
    pixels = np.dstack([CLEAN, np.full(CLEAN.shape[:2], 255, np.uint8)])
    pixels[:10] = 0
    assert from_array(pixels)[:10].min() > 150


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif"])
def test_a_truncated_file_is_an_error(suffix):
    whole = encode(CLEAN, suffix)
    with pytest.raises(ImageError):
        decode(whole[: len(whole) * 2 // 3])


@pytest.mark.parametrize("side", [10_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    small = encode(CLEAN, ".png")
    with pytest.raises(ImageError, match="80 megapixels"):
        decode(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from([".jpg", ".png", ".bmp", ".tif"]), st.dictionaries(st.integers(0, 200), st.integers(0, 255)))
def test_damage_gives_an_image_or_an_image_error(suffix, damage):
    content = bytearray(encode(CLEAN[:24, :24], suffix))
    for place, value in damage.items():
        content[place] = value
    try:
        image = decode(bytes(content))
    except ImageError as error:
        assert str(error)
    else:
        assert image.dtype == np.uint8 and image.shape[2] == 3
