import io
import struct
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import field, put

from spermorph.errors import ImageError
from spermorph.imaging.decode import decode, encode, from_array, pages, read, shrunk

FIELDS = [shrunk(field(seed, cells=12)[0], 400) for seed in range(3)]
CLEAN = FIELDS[0]


def tiff(*written, **options):
    """A TIFF of arrays, each of which may come in a pair with options of its own."""
    stream = io.BytesIO()
    kinds = {name: options.pop(name) for name in ("imagej", "ome", "bigtiff", "byteorder") if name in options}
    with tifffile.TiffWriter(stream, **kinds) as writer:
        for one in written:
            pixels, own = one if isinstance(one, tuple) else (one, {})
            writer.write(pixels, **options | own)
    return stream.getvalue()


def deep(pixels, bits=12):
    return np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def planar(pixels):
    return np.moveaxis(pixels, -1, -3)


def holds(content, *images):
    found = list(pages(content))
    numbered = [(page.index, page.count) for page in found] == [(index, len(images)) for index in range(len(images))]
    return numbered and all(np.array_equal(page.image, image) for page, image in zip(found, images, strict=True))


SEVERAL = {
    "pages": lambda: tiff(*FIELDS, metadata=None),
    "one array": lambda: tiff(np.stack(FIELDS), photometric="rgb"),
    "one header": lambda: tiff(deep(np.stack(FIELDS)), photometric="rgb", truncate=True, byteorder=">"),
    "BigTIFF": lambda: tiff(*map(deep, FIELDS), bigtiff=True, compression="lzw"),
    "OME positions": lambda: tiff(*FIELDS, ome=True),
    "ImageJ slices": lambda: tiff(np.stack(FIELDS), imagej=True, metadata={"axes": "ZYXS"}),
    "ImageJ composites": lambda: tiff(deep(planar(np.stack(FIELDS))), imagej=True, metadata={"axes": "TCYX"}),
    "channels first": lambda: tiff(
        np.moveaxis(np.stack(FIELDS), -1, 0), ome=True, photometric="minisblack", metadata={"axes": "CZYX"}
    ),
}


@pytest.mark.parametrize("kind", SEVERAL)
def test_every_field_in_a_file_is_a_page(kind):
    content = SEVERAL[kind]()
    assert holds(content, *FIELDS)
    assert np.array_equal(decode(content), FIELDS[0]) and np.array_equal(decode(content, 2), FIELDS[2])


@pytest.mark.parametrize(("kind", "mode"), [("TIFF", "RGB"), ("TIFF", "CMYK"), ("PNG", "RGB"), ("WEBP", "RGB")])
def test_frames_that_pillow_saved_are_pages(kind, mode):
    first, *others = (Image.fromarray(image).convert(mode) for image in FIELDS)
    first.save(stream := io.BytesIO(), kind, save_all=True, append_images=others, lossless=True, method=0)
    assert holds(stream.getvalue(), *FIELDS)


def test_an_ordinary_photograph_is_one_page_with_no_scale():
    assert [(page.index, page.count, page.um_per_pixel) for page in pages(encode(CLEAN))] == [(0, 1, None)]
    with pytest.raises(ImageError, match="no page with the index 1"):
        decode(encode(CLEAN), 1)


def test_a_file_of_several_fields_is_not_taken_for_one_crop(tmp_path):
    with pytest.raises(ImageError, match="holds 3 images"):
        read(put(tmp_path / "three.tif", tiff(*FIELDS)))


@pytest.mark.parametrize("compression", [None, "lzw", "deflate", "packbits", "zstd"])
@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("tile", [None, (64, 64)])
def test_planar_colour_in_any_lossless_compression(compression, bits, tile):
    pixels = planar(CLEAN if bits == 8 else deep(CLEAN, bits))
    assert holds(tiff(pixels, photometric="rgb", planarconfig="separate", compression=compression, tile=tile), CLEAN)


def test_jpeg_compression():
    content = tiff(*FIELDS, compression="jpeg", compressionargs={"level": 98}, subsampling=(1, 1))
    for page, image in zip(pages(content), FIELDS, strict=True):
        assert np.abs(page.image.astype(int) - image).mean() < 2


@pytest.mark.parametrize("bits", [8, 12])
def test_a_composite_is_put_together_by_its_channels_colours(bits):
    blue_first = planar(CLEAN if bits == 8 else deep(CLEAN))[[2, 0, 1]]
    tables = [np.outer(np.eye(3)[primary], np.arange(256)).astype(np.uint8) for primary in (2, 0, 1)]
    assert holds(tiff(blue_first, imagej=True, metadata={"mode": "composite", "LUTs": tables}), CLEAN)
    channels = {"axes": "CYX", "Channel": {"Color": [0x0000FFFF, 0xFF0000FF - 2**32, 0x00FF00FF]}}
    assert holds(tiff(blue_first, ome=True, photometric="minisblack", metadata=channels), CLEAN)


def test_channels_that_cannot_be_colours_are_refused():
    with pytest.raises(ImageError, match="2 channels"):
        decode(tiff(planar(CLEAN)[:2], imagej=True, metadata={"mode": "composite"}))


@pytest.mark.parametrize("white", [1, 255, 4095, 65535])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_in_any_usual_range(white, dtype):
    pixels = (CLEAN / 255 * white).astype(dtype)
    assert holds(tiff(pixels, photometric="rgb"), CLEAN)
    pixels[0, :2] = np.array([[-0.02], [1.02]]) * white
    assert np.array_equal(from_array(pixels)[1:], CLEAN[1:])


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [(CLEAN / 127 - 1.5, "run from"), (CLEAN / 50, "run from"), (CLEAN * 1e4, "run from"), (CLEAN * np.nan, "number")],
)
def test_values_in_no_known_range_are_refused(pixels, cause):
    with pytest.raises(ImageError, match=cause):
        from_array(pixels)


CARRIERS = {
    "array": from_array,
    "TIFF": lambda pixels: decode(tiff(pixels, photometric="rgb")),
    "PNG": lambda pixels: decode(cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()),
}
MARKS = {
    "none": lambda pixels: None,
    "hot pixel": lambda pixels: cv2.circle(pixels, (9, 9), 0, (60_000, 0, 0)),
    "white bar": lambda pixels: cv2.rectangle(pixels, (20, 10), (380, 29), (65535,) * 3, cv2.FILLED),
    "black bar": lambda pixels: cv2.rectangle(pixels, (20, 10), (120, 16), (0,) * 3, cv2.FILLED),
    "soft lettering": lambda pixels: np.copyto(
        pixels[5:9, 20:120], np.linspace(40_000, 65535, 100, dtype="u2")[:, None]
    ),
}


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize(("bits", "offset"), [(10, 0), (12, 0), (14, 0), (16, 0), (10, 32768), (12, 32768)])
def test_neither_an_offset_nor_a_mark_changes_the_levels(carrier, mark, bits, offset):
    pixels = deep(CLEAN, bits) + offset
    MARKS[mark](pixels)
    assert np.array_equal(CARRIERS[carrier](pixels)[30:], CLEAN[30:])


def test_signed_pixels_that_start_at_their_least_value():
    assert holds(tiff((deep(CLEAN).astype(int) - 32768).astype(np.int16), photometric="rgb"), CLEAN)


def test_a_pale_or_overexposed_16_bit_picture_is_left_as_it_is():
    for image in (CLEAN // 4 + 128, cv2.convertScaleAbs(CLEAN, alpha=1.4)):
        assert np.array_equal(from_array(deep(image, 16)), image)


def test_deep_grey_in_which_zero_is_white():
    assert holds(tiff(deep(255 - CLEAN[..., 1], 16), photometric="miniswhite"), CLEAN[..., [1, 1, 1]])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_tag_turns_a_tiff_as_it_turns_a_png(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(CLEAN).save(stream := io.BytesIO(), "PNG", exif=exif, compress_level=0)
    upright, tags = decode(stream.getvalue()), [(274, "H", 1, orientation, False)]
    opaque = np.dstack([CLEAN, np.full_like(CLEAN[..., 0], 255)])
    for pixels in (CLEAN, deep(CLEAN), opaque):
        assert holds(tiff(pixels, pixels, extratags=tags, compression="lzw"), upright, upright)


def test_thumbnails_and_pyramid_levels_are_no_fields():
    half, thumbnail, reduced = shrunk(CLEAN, 200), shrunk(CLEAN, 96), {"subfiletype": 1}
    assert holds(tiff((thumbnail, reduced), CLEAN, FIELDS[1]), CLEAN, FIELDS[1])
    assert holds(tiff((CLEAN, {"subifds": 2}), (half, reduced), (thumbnail, reduced), ome=True), CLEAN)
    assert holds(tiff(thumbnail, CLEAN, half, FIELDS[1], metadata=None), CLEAN, FIELDS[1])


def test_a_smaller_picture_of_another_field_is_a_field():
    assert holds(tiff(CLEAN, shrunk(FIELDS[1], 200), metadata=None), CLEAN, shrunk(FIELDS[1], 200))


@pytest.mark.parametrize("axes", ["ZYXS", "TYXS"])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_stack_gives_each_of_its_fields_once_at_its_sharpest(axes, kind):
    blurs = (3, 1, 0, 2)
    stack = [cv2.GaussianBlur(image, (0, 0), blur) if blur else image for image in FIELDS[:2] for blur in blurs]
    assert holds(tiff(np.stack(stack), metadata={"axes": axes}, **{kind: True}), *FIELDS[:2])


def ome_size(size, unit="µm", down=None):
    sizes = {"PhysicalSizeX": size, "PhysicalSizeY": down or size}
    return {"ome": True, "metadata": sizes | {f"{name}Unit": unit for name in sizes}}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (ome_size(0.055), 0.055),
        (ome_size(55, "nm"), 0.055),
        (ome_size(1.0), None),
        (ome_size(0.055, down=0.08), None),
        ({"ome": True}, None),
        ({"imagej": True, "resolution": (20, 20), "metadata": {"unit": "micron"}}, 0.05),
        ({"imagej": True, "resolution": (20, 20), "metadata": {"unit": "\\u00B5m"}}, 0.05),
        ({"imagej": True, "resolution": (20_000, 20_000), "metadata": {"unit": "mm"}}, 0.05),
        ({"imagej": True, "resolution": (300, 300), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "resolution": (20, 20)}, None),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
    ],
)
def test_only_a_microscopes_pixel_size_is_used(options, expected):
    assert next(pages(tiff(CLEAN, **options))).um_per_pixel == pytest.approx(expected)


def test_each_ome_image_has_its_own_pixel_size():
    images = [(image, {"metadata": {"PhysicalSizeX": size}}) for image, size in zip(FIELDS, (0.05, 0.1), strict=False)]
    assert [page.um_per_pixel for page in pages(tiff(*images, ome=True))] == [0.05, 0.1]


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_file_that_is_cut_short_gives_its_whole_pages_and_then_says_so(share):
    content = tiff(*FIELDS, metadata=None)
    found = pages(content[: round(share * len(content))])
    assert np.array_equal(next(found).image, CLEAN)
    with pytest.raises(ImageError, match="truncated"):
        list(found)


def test_a_huge_later_page_is_refused_from_its_header():
    content = bytearray(tiff(*FIELDS, metadata=None))
    tags = tifffile.TiffFile(io.BytesIO(content)).pages[2].tags
    for name in ("ImageWidth", "ImageLength"):
        struct.pack_into("<I", content, tags[name].valueoffset, 10_000)
    with pytest.raises(ImageError, match="80 megapixels"):
        decode(bytes(content))


@pytest.mark.parametrize("options", [{"photometric": "rgb"}, {"imagej": True, "metadata": {"axes": "ZYXS"}}])
def test_memory_does_not_hold_the_pages(options):
    content = tiff(np.stack(FIELDS * 20), **options)
    decode(content)
    tracemalloc.start()
    count = sum(1 for _ in pages(content))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 60 and peak < 10 * CLEAN.nbytes


def test_tifffile_is_not_loaded_until_a_tiff_is_opened():
    script = "import sys, spermorph.imaging.decode; print('tifffile' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["imagej", "ome"]), st.dictionaries(st.integers(-400, 400), st.integers(0, 255), max_size=4))
def test_damage_to_a_stack_gives_pages_or_an_image_error(kind, damage):
    stack = deep(planar(np.stack(FIELDS)[:, :16, :16]))
    content = bytearray(tiff(stack, photometric="minisblack", metadata={"axes": "ZCYX"}, **{kind: True}))
    for place, value in damage.items():
        content[place] = value
    try:
        images = [page.image for page in pages(bytes(content))]
    except ImageError as error:
        assert str(error)
    else:
        assert images and all(image.dtype == np.uint8 and image.shape[2] == 3 for image in images)


def test_an_eyepieces_rim_and_a_scale_bar_do_not_make_a_stacks_fields_one():
    lit = cv2.circle(np.zeros_like(CLEAN), (200, 160), 155, (1, 1, 1), cv2.FILLED)
    lit[250:258, 150:250] = 0
    fields = np.stack(FIELDS) * lit
    assert holds(tiff(fields, imagej=True, metadata={"axes": "ZYXS"}), *fields)
