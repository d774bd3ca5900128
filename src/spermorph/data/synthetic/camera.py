"""From dye on a slide to a photograph: the lamp, the lens, the sensor, and what software adds."""

import cv2
import numpy as np

from spermorph.data.synthetic.cells import any_direction
from spermorph.data.synthetic.looks import Look
from spermorph.data.synthetic.slide import Slide, blurred, smooth_noise
from spermorph.imaging.decode import Image, decode, encode
from spermorph.imaging.light import Plane

_GREY = np.array([0.3, 0.59, 0.11])


def photograph(slide: Slide, look: Look) -> Image:
    rng, size = slide.rng, slide.shape[::-1]
    lamp = 1 + look.shading * smooth_noise(slide.shape, 6 * slide.head, rng)
    fringe = look.fringe * slide.head * any_direction(rng) / 2
    planes = []
    for density, light, shift in zip(slide.density, look.light, (fringe, 0j, -fringe), strict=True):
        # The colours do not come to the same focus.
        plane = blurred(np.exp(-density), look.blur * slide.head * rng.lognormal(0, 0.15 * look.variation))
        if shift:
            move = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
            plane = cv2.warpAffine(plane, move, size, borderMode=cv2.BORDER_REPLICATE)
        planes.append(plane * lamp * float(light) + look.noise * rng.standard_normal(slide.shape, np.float32))
    pixels: Plane = cv2.merge(planes)
    if look.sharpening:
        pixels += look.sharpening * (pixels - blurred(pixels, slide.head * rng.uniform(0.03, 0.08)))
    pixels = cv2.transform(pixels, look.saturation * np.eye(3) + (1 - look.saturation) * _GREY)
    image = np.asarray(np.clip(pixels + 0.5, 0, 255), np.uint8)
    return decode(encode(image, quality=look.jpeg_quality)).copy() if look.jpeg_quality else image


def add_scale_bar(image: Image, at: complex, head: float, rng: np.random.Generator) -> None:
    """Burn a scale bar and its caption into a picture, in black or in white."""
    colour = (int(rng.choice([0, 255], p=[0.7, 0.3])),) * 3
    x, y = round(at.real), round(at.imag)
    cv2.rectangle(
        image, (x, y), (round(x + head * rng.uniform(1, 6)), round(y + head * rng.uniform(0.03, 0.5))), colour, -1
    )
    caption = f"{rng.choice([5, 8, 10, 20, 50, 60, 90, 100])} um"
    size, weight = head * rng.uniform(0.012, 0.04), max(1, round(head * rng.uniform(0.02, 0.1)))
    cv2.putText(image, caption, (x, round(y - 0.2 * head)), cv2.FONT_HERSHEY_SIMPLEX, size, colour, weight, cv2.LINE_AA)
