"""From a model's name to detectors. Each kind imports only the libraries that it needs, which keeps starts quick."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tfssl.audio.recording import PathLike
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.models import calibration
from tfssl.models.detector import Detector
from tfssl.models.locations import is_saved_model, model_file
from tfssl.runtime import pool_tensors, share_cores

if TYPE_CHECKING:
    from tfssl.models.network import Network

type Model = Callable[[Layout], Detector]
"""Anything that can be made ready for a layout."""

_BASELINES = ("srp", "music")


def load_model(name: PathLike | None) -> Model:
    """A baseline, an exported model, or what `load_network` takes."""
    if str(name).lower() in _BASELINES:
        from tfssl.models.classical import ClassicalDetector

        return functools.partial(ClassicalDetector, method=str(name).lower())
    if _is_exported(path := model_file(name)):
        from tfssl.models.exported import ExportedDetector

        return functools.partial(ExportedDetector, path=path)
    share_cores()
    return load_network(name)


def load_network(name: PathLike | None) -> Network:
    """A folder that `train` or `adapt` wrote, or a .keras file; by default, the shipped model."""
    if str(name).lower() in _BASELINES or _is_exported(path := model_file(name)):
        raise InputError(f"this needs the shipped model or a folder that train or adapt wrote, not {name}.")
    network, stored = _cached_network(path.resolve(), path.stat().st_mtime_ns), path.with_name(calibration.FILE_NAME)
    return network.calibrated(calibration.Calibration.load(stored)) if stored.exists() else network


def _is_exported(path: Path) -> bool:
    return path.suffix.lower() == ".tflite" or is_saved_model(path)


@functools.lru_cache(maxsize=4)
def _cached_network(path: Path, modified_ns: int) -> Network:
    """Keeps recent networks, whose traced graphs then serve every layout; a file that has changed is read anew."""
    pool_tensors()
    from tfssl.models import saving
    from tfssl.models.network import Network

    return Network(saving.read_network(path), str(path))
