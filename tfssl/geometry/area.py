"""The rectangle in which sources may be, and grids over it."""

import dataclasses
import math

import numpy as np

from tfssl.conventions import Floats
from tfssl.errors import InputError

MAX_SIDE_M = 100.0


@dataclasses.dataclass(frozen=True)
class Area:
    """The least and greatest x and y, in the room frame."""

    x: tuple[float, float]
    y: tuple[float, float]

    def __post_init__(self) -> None:
        for axis, (low, high) in (("x", self.x), ("y", self.y)):
            if low >= high:
                raise InputError(f"the area's {axis} runs from {low:g} to {high:g}. Give the lower end first.")
            if high - low > MAX_SIDE_M:
                raise InputError(
                    f"the area is {high - low:g} m long in {axis}, and the limit is {MAX_SIDE_M:g} m. "
                    "Give it in metres, not in centimetres or millimetres."
                )

    @property
    def low(self) -> Floats:
        return np.array([self.x[0], self.y[0]], float)

    @property
    def high(self) -> Floats:
        return np.array([self.x[1], self.y[1]], float)

    @property
    def size(self) -> Floats:
        return self.high - self.low

    def grid_shape(self, cell_m: float) -> tuple[int, int]:
        """The (rows, columns) of the coarsest grid whose cells are no larger than `cell_m`."""
        columns, rows = (max(3, math.ceil(round(side / cell_m, 6))) for side in self.size)
        return rows, columns

    def places(self, indices: Floats, shape: tuple[int, ...]) -> Floats:
        """Room (x, y) [..., 2] of fractional (row, column) indices [..., 2] into a grid; whole ones are centres."""
        return self.low + (indices[..., ::-1] + 0.5) / shape[::-1] * self.size

    def cells(self, shape: tuple[int, ...]) -> Floats:
        """The centres [y, x, 2] of a grid's cells."""
        return self.places(np.moveaxis(np.indices(shape, float), 0, -1), shape)
