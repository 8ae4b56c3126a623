"""From a model's name to detectors."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tfssl.audio.recording import PathLike
from tfssl.geometry.layout import Layout
from tfssl.models import calibration
from tfssl.models.classical import THRESHOLDS, ClassicalDetector
from tfssl.models.detector import Detector
from tfssl.models.locations import model_file
from tfssl.runtime import pool_tensors

if TYPE_CHECKING:
    from tfssl.models.network import Network

Model = Callable[[Layout], Detector]
"""Anything that can be made ready for a layout."""


def load_model(name: PathLike | None) -> Model:
    """A baseline ("srp" or "music"), a run folder or its model file; by default, the shipped model."""
    if isinstance(name, str) and name.lower() in THRESHOLDS:
        return functools.partial(ClassicalDetector, method=name.lower())
    path = model_file(name)
    network = _load_network(path.resolve(), path.stat().st_mtime_ns)
    stored = path.with_name(calibration.FILE_NAME)
    return network.calibrated(calibration.Calibration.load(stored)) if stored.exists() else network


@functools.lru_cache(maxsize=4)
def _load_network(path: Path, modified_ns: int) -> "Network":
    """Keeps recent networks, whose traced graphs then serve every layout; a file that has changed is read anew."""
    pool_tensors()
    from tfssl.models.network import Network
    from tfssl.models.saving import load_network

    return Network(load_network(path), str(path))
