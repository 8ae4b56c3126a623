"""A network with one layout and its calibration built in, as a SavedModel or a LiteRT file."""

import importlib.util
import json
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfssl import files
from tfssl.data.geometry import by_array
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.models.detector import Detector
from tfssl.models.direction import DirectionModel
from tfssl.models.exported import FORMAT_VERSION, ExportedDetector
from tfssl.models.network import Network, NetworkDetector
from tfssl.scoring.metrics import match
from tfssl.settings import Range
from tfssl.simulation.settings import Scenes
from tfssl.simulation.stage import simulate_room

_TRIAL = Scenes(source_spacing_m=Range(0, 1), source_clearance_m=0.1, snr_db=Range(20, 20))


def export(network: Network, layout: Layout, output: Path) -> None:
    """Writes a .tflite file, or else a SavedModel folder, but only if it loads and finds what Keras finds."""
    lite, detector = output.suffix.lower() == ".tflite", network(layout)
    (files.require_new_file if lite else files.require_unused)(output)
    if lite and isinstance(network.model, DirectionModel):
        raise InputError("LiteRT has no built-in eigenvectors, which the direction classifier needs. Export a folder.")
    if lite and not importlib.util.find_spec("ai_edge_litert"):
        raise InputError("checking a LiteRT file needs tfssl's 'lite' extra: pip install ai-edge-litert.")
    with files.atomic(output) as scratch, tempfile.TemporaryDirectory() as folder:
        _save(detector, layout, Path(folder) if lite else scratch, windows=1 if lite else None)
        if lite:
            converter = tf.lite.TFLiteConverter.from_saved_model(folder)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
            scratch.write_bytes(converter.convert())
        if not _agree(detector, ExportedDetector(layout, scratch), layout):
            raise InputError("the exported model does not give what Keras gives, so it was not kept.")


def _save(detector: NetworkDetector, stated: Layout, folder: Path, windows: int | None) -> None:
    layout, network = detector.layout, detector.network
    about = {name: getattr(detector, name) for name in ("threshold", "apart_m", "window_samples", "hop_samples")}
    about |= {"format_version": FORMAT_VERSION, "layouts": [layout.to_toml(), stated.to_toml()]}
    mics = by_array(np.arange(layout.mic_count, dtype=np.int32)[:, None], layout)[..., 0]

    @tf.function(input_signature=[tf.TensorSpec((windows, layout.mic_count, detector.window_samples))], autograph=False)
    def serve(audio: tf.Tensor) -> dict[str, tf.Tensor]:
        grouped = tf.gather(audio, mics, axis=1) * detector.geometry["mic_mask"][..., None]
        outputs = network.read(detector.geometry | {"audio": grouped[None]})[detector.task]
        # The description rides along as an output, which both formats can hold with no further library.
        description = tf.constant(np.frombuffer(json.dumps(about).encode(), np.uint8))
        return {name: value[0] for name, value in outputs.items()} | {"about": description}

    module = tf.Module()
    module.weights = [variable.value for variable in network.model.variables]
    with files.failed_writes(folder, tf.errors.OpError):
        tf.saved_model.save(module, str(folder), serve)


def _agree(original: Detector, exported: Detector, layout: Layout) -> bool:
    audio = simulate_room(_TRIAL, layout, (0,), 8).audio
    (expected, expected_maps, _), (found, maps, _) = original.survey(audio), exported.survey(audio)
    radius = 0.01 if layout.area else 0.2
    # A source right at the threshold may fall on either side of it.
    pairs = zip(expected.above(original.threshold + 0.02), found.above(original.threshold), strict=True)
    return np.allclose(maps, expected_maps, atol=0.01) and all(match(b, a, radius).matches == len(a) for a, b in pairs)
