"""How one photograph lies on another. Points are complex numbers, x + iy, so that a turn is a multiplication."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Alignment:
    """Takes the point `p` to `turn * p + shift`. The absolute value of `turn` is the zoom."""

    turn: complex
    shift: complex

    @classmethod
    def fitted(cls, points: NDArray[Any], targets: NDArray[Any]) -> "Alignment":
        """The least-squares fit to two or more pairs of points."""
        return cls(*np.polyfit(points, targets, 1).tolist())

    @classmethod
    def from_matrix(cls, matrix: NDArray[Any]) -> "Alignment":
        return cls(complex(*matrix[:, 0]), complex(*matrix[:, 2]))

    def apply(self, points: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.turn * points + self.shift)

    def then(self, other: "Alignment") -> "Alignment":
        return Alignment(other.turn * self.turn, other.turn * self.shift + other.shift)

    def inverse(self) -> "Alignment":
        return Alignment(1 / self.turn, -self.shift / self.turn)

    def sample(self, picture: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
        """A new picture of that width and height. Each pixel comes from where it is taken to, or is 0 if outside."""
        turn, shift = self.turn, self.shift
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        return cv2.warpAffine(picture, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
