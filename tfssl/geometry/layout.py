"""A room's arrays, and the area in which sources may be."""

import dataclasses
import itertools
import os
from pathlib import Path

import numpy as np

from tfssl import files
from tfssl.errors import InputError
from tfssl.geometry import layout_file
from tfssl.geometry.area import Area
from tfssl.geometry.array import Array

MAX_ARRAYS = 16
MAX_DISTANCE_M = 30.0
MAX_HEIGHT_M = 20.0


@dataclasses.dataclass(frozen=True)
class Layout:
    """Arrays in channel order. With no area there is one array, and sources have directions only."""

    arrays: tuple[Array, ...]
    area: Area | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(self.arrays) <= MAX_ARRAYS:
            raise InputError(f"a layout needs 1 to {MAX_ARRAYS} [[array]] tables, not {len(self.arrays)}.")
        if self.area is None and len(self.arrays) > 1:
            raise InputError(f"{len(self.arrays)} arrays need an [area]; without one, a layout has exactly one array.")
        for first, second in itertools.combinations(self.arrays, 2):
            if first.name == second.name:
                raise InputError(f"two arrays are named '{first.name}'. Give each its own name.")
        for array in self.arrays:
            if abs(array.height or 0) > MAX_HEIGHT_M:
                raise InputError(f"array '{array.name}' is {array.height:g} m high. Give its position in metres.")
            if self.area:
                outside = np.linalg.norm(array.position - np.clip(array.position, self.area.low, self.area.high))
                if outside > MAX_DISTANCE_M:
                    raise InputError(
                        f"array '{array.name}' is {outside:.0f} m outside the area. Give its position in metres."
                    )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Layout:
        """Reads a layout file; docs/layouts.md describes the format."""
        text = files.read_text(Path(path))
        try:
            return cls.from_toml(text)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @classmethod
    def from_toml(cls, text: str) -> Layout:
        return cls(*layout_file.parse(text))

    def to_toml(self) -> str:
        return layout_file.unparse(self.arrays, self.area)

    def save(self, path: str | os.PathLike[str]) -> None:
        files.write_text(Path(path), self.to_toml())

    @property
    def mic_count(self) -> int:
        return sum(len(array.mics) for array in self.arrays)

    @property
    def mic_slices(self) -> list[slice]:
        """Each array's part of an axis that runs over all microphones."""
        ends = itertools.accumulate(len(array.mics) for array in self.arrays)
        return [slice(end - len(array.mics), end) for end, array in zip(ends, self.arrays, strict=True)]
