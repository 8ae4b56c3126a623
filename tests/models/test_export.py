import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from tests.scenes import RATE, ROOM, THREE, free_field, places, write_take
from tfssl import InputError, Layout, Localizer
from tfssl.inference.loading import load_network
from tfssl.models import export as exporting
from tfssl.models.calibration import Calibration
from tfssl.models.locations import SHIPPED
from tfssl.models.saving import save_network

AUDIO = free_field(ROOM, [(2.2, 3.2), (4.6, 2.4)], windows=4)


@pytest.fixture(scope="module")
def adapted():
    turned = Layout((dataclasses.replace(ROOM.arrays[0], yaw=0.6), ROOM.arrays[1]), ROOM.area)
    filters = np.random.default_rng(0).normal(0, 0.1, (10, 2, 17))
    return load_network(None).calibrated(Calibration(ROOM, turned, np.array([1.05, 1]), filters))


@pytest.mark.parametrize("name", ["model.tflite", "saved"])
def test_an_export_finds_what_keras_finds_with_its_calibration(adapted, tmp_path, name):
    exporting.export(adapted, ROOM, tmp_path / name)
    exported, expected, plain = (
        places(Localizer(ROOM, model).localize(AUDIO, RATE)) for model in (tmp_path / name, adapted, None)
    )
    np.testing.assert_allclose(exported, expected, atol=0.003)
    assert np.abs(exported[0] - plain).max(axis=1).min() > 0.03
    with pytest.raises(InputError, match="serves one layout only"):
        Localizer(THREE, tmp_path / name)
    if name.endswith(".tflite"):
        flags = [f"--{flag}={path}" for flag, path in write_take(tmp_path, ROOM, AUDIO).items()]
        arguments = [sys.executable, "-X", "importtime", "-m", "tfssl.localize", *flags, f"--model={tmp_path / name}"]
        result = subprocess.run(arguments, capture_output=True, text=True, check=True)
        assert len(result.stdout.splitlines()) == 1 + len(expected)
        assert " ai_edge_litert" in result.stderr
        assert " tensorflow" not in result.stderr
        assert "WARNING" not in result.stderr


def test_a_model_keeps_its_spacing_of_sources_when_saved_and_exported(tmp_path):
    model = load_network(None).model.copy()
    model.apart_m = 3.0
    save_network(model, tmp_path / "model.keras")
    exporting.export(load_network(tmp_path), ROOM, tmp_path / "saved")
    for name, count in ((None, 8), (tmp_path, 4), (tmp_path / "saved", 4)):
        assert len(Localizer(ROOM, name, threshold=0.5).localize(AUDIO, RATE)) == count


def test_sixteen_like_arrays_export_to_litert(tmp_path):
    arrays = [dataclasses.replace(ROOM.arrays[0], name=str(at), position=(at // 4, at % 4)) for at in range(16)]
    layout = Layout(tuple(arrays), ROOM.area)
    exporting.export(load_network(None), layout, tmp_path / "many.tflite")
    found = Localizer(layout, tmp_path / "many.tflite").localize(free_field(layout, [(3.6, 1.5)]), RATE)
    np.testing.assert_allclose(places(found)[0], (3.6, 1.5), atol=0.1)


def test_an_export_that_differs_is_not_kept(adapted, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "ExportedDetector", lambda layout, _: load_network(None)(layout))
    monkeypatch.setattr(exporting, "_save", lambda *_, **__: None)
    with pytest.raises(InputError, match="does not give what Keras gives"):
        exporting.export(adapted, ROOM, tmp_path / "saved")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.tflite", "model.keras"])
def test_a_damaged_model_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(SHIPPED.read_bytes()[:5000])
    with pytest.raises(InputError, match=name):
        Localizer(ROOM, tmp_path / name)


def test_the_shipped_model_is_small_and_has_finite_gradients_for_geometry_even_in_silence(adapted):
    assert SHIPPED.stat().st_size < 2_000_000
    windows = AUDIO.reshape(4, -1, 10).transpose(0, 2, 1) * np.float32([1, 0, 1, 1])[:, None, None]
    batch = adapted(ROOM).batch(windows)
    del batch["steering"]  # So that the model works out what follows from the geometry, under the tape.
    inputs = [batch[name] for name in ("mics", "poses", "corrections")]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        heat = tf.reduce_sum(tf.sigmoid(adapted.model(batch)["logits"]))
    for gradient in tape.gradient(heat, inputs):
        assert np.isfinite(gradient).all()
        assert np.any(gradient)
