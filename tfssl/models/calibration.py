"""What `adapt` learns of one set-up, and how a model folder stores it."""

import dataclasses
import json
from pathlib import Path

import numpy as np

from tfssl import files
from tfssl.conventions import SAMPLE_RATE, Floats
from tfssl.data.geometry import by_array, geometry_tensors, require_same_geometry
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout

FORMAT_VERSION = 1
FILE_NAME = "calibration.json"
KNOTS_HZ = np.linspace(0, SAMPLE_RATE / 2, 17)


def knot_shares(hertz: Floats) -> Floats:
    """The matrix [knot, frequency] that interpolates values at the knots."""
    return np.maximum(1 - np.abs(hertz - KNOTS_HZ[:, None]) / KNOTS_HZ[1], 0).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class Calibration:
    """Corrections to a layout and to its microphones.

    Attributes:
        stated: The layout as its owner wrote it.
        corrected: The same with its true poses.
        spacings: [array], each array's effective size as a multiple of its stated one.
        filters: [mic, 2, knot], the log gain and the phase of each microphone's input transform.
    """

    stated: Layout
    corrected: Layout
    spacings: Floats
    filters: Floats

    @classmethod
    def none(cls, layout: Layout) -> Calibration:
        return cls(layout, layout, np.ones(len(layout.arrays)), np.zeros((layout.mic_count, 2, len(KNOTS_HZ))))

    @classmethod
    def load(cls, path: Path) -> Calibration:
        with files.stored(path, FORMAT_VERSION, "Copy it again, or run adapt anew.") as stored:
            stated, corrected = Layout.from_toml(stored["stated"]), Layout.from_toml(stored["corrected"])
            filters = np.reshape(stored["filters"], (stated.mic_count, 2, len(KNOTS_HZ)))
            return cls(stated, corrected, np.reshape(stored["spacings"], len(stated.arrays)), filters)

    def save(self, path: Path) -> None:
        layouts = {"stated": self.stated.to_toml(), "corrected": self.corrected.to_toml()}
        values = {"spacings": self.spacings.tolist(), "filters": self.filters.tolist()}
        files.write_text(path, json.dumps({"format_version": FORMAT_VERSION} | layouts | values))

    def of_array(self, index: int) -> Calibration:
        """One array alone and unturned, to find bearings in its own frame."""
        layout = Layout((dataclasses.replace(self.corrected.arrays[index], yaw=0.0),))
        return Calibration(layout, layout, self.spacings[index, None], self.filters[self.stated.mic_slices[index]])

    def applied(self, layout: Layout, name: str) -> Layout:
        """The stated or the corrected layout, with any area, at the corrected poses. Any other is refused."""
        require_same_geometry([self.corrected, self.stated], name, layout, "the given layout", ("mics", "poses"))
        for given, stated in zip(layout.arrays, self.stated.arrays, strict=True):
            if (np.argsort(given.mic_channels) != np.argsort(stated.mic_channels)).any():
                raise InputError(f"{name} was adapted with another order of channels in '{given.name}'. Adapt anew.")
        arrays = [
            dataclasses.replace(given, position=true.position, yaw=true.yaw, upside_down=true.upside_down)
            for given, true in zip(layout.arrays, self.corrected.arrays, strict=True)
        ]
        return Layout(tuple(arrays), layout.area)

    def tensors(self, hertz: Floats) -> dict[str, Floats]:
        """A batch's "mics" and "corrections", for an STFT of these frequencies."""
        filters = by_array((self.filters @ knot_shares(hertz)).reshape(len(self.filters), -1), self.stated)
        return {
            "mics": geometry_tensors(self.corrected)["mics"] * self.spacings[:, None, None],
            "corrections": filters.reshape(*filters.shape[:2], 2, -1),
        }
