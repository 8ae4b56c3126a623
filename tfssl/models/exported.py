"""An exported model as a detector. A LiteRT file runs without TensorFlow."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tfssl import files
from tfssl.audio.windows import middles
from tfssl.conventions import Floats
from tfssl.data.geometry import require_same_geometry
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.models.detector import Detector, read_peaks
from tfssl.scoring.peaks import APART_M, Peaks

FORMAT_VERSION = 1


class ExportedDetector(Detector):
    def __init__(self, layout: Layout, path: Path) -> None:
        try:
            self._run, shape = _open_saved_model(path) if path.is_dir() else _open_lite(path)
            about = json.loads(self._run(np.zeros((1, *shape[1:]), np.float32))["about"].tobytes())
        except ImportError as error:
            raise InputError(f"{path} needs tfssl's 'lite' extra: pip install ai-edge-litert.") from error
        except (ValueError, KeyError, OSError, RuntimeError) as error:
            raise InputError(f"{path} is damaged, or was not written by tfssl's export.") from error
        files.require_known_format(path, about["format_version"], FORMAT_VERSION)
        corrected, stated = map(Layout.from_toml, about["layouts"])
        require_same_geometry([corrected, stated], str(path), layout, "the given layout", ("mics", "poses", "area"))
        super().__init__(corrected, about["threshold"], about.get("apart_m", APART_M))
        self.window_samples, self.hop_samples = about["window_samples"], about["hop_samples"]
        self.windows_at_once = shape[0] or 16

    def look(self, windows: Floats) -> tuple[Peaks, Floats]:
        return read_peaks(
            self._run(np.ascontiguousarray(middles(windows, self.window_samples), np.float32)), self.layout
        )


type Runner = tuple[Callable[[Floats], dict[str, Any]], list[Any]]
"""A function of audio [window, mic, sample], and the shape that it takes."""


def _open_lite(path: Path) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    serve = Interpreter(str(path)).get_signature_runner()
    return lambda audio: serve(audio=audio), serve.get_input_details()["audio"]["shape"].tolist()


def _open_saved_model(path: Path) -> Runner:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))

    def run(audio: Floats) -> dict[str, Any]:
        return {name: value.numpy() for name, value in loaded.signatures["serving_default"](audio=audio).items()}

    return run, loaded.signatures["serving_default"].structured_input_signature[1]["audio"].shape.as_list()
