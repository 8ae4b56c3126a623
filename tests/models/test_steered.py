from pathlib import Path

import numpy as np
import pytest

from tests.scenes import RATE, ROOM, free_field, places
from tfssl import Localizer
from tfssl.inference.loading import load_network
from tfssl.layers.circular import CircularBlock
from tfssl.models.saving import save_network
from tfssl.models.steered.bands import Bands
from tfssl.training.assembly import make_model
from tfssl.training.settings import Training

SINGLE_BINS = Path(__file__).parents[1] / "fixtures" / "version1" / "adapted" / "model.keras"


@pytest.mark.parametrize("size", [1, 2])
def test_bands_sum_and_repeat_neighbouring_bins(size):
    bands, values = Bands(np.arange(48.0), size), np.random.default_rng(0).random((3, 5, 48), np.float32)
    sums = np.add.reduceat(values, np.arange(0, 48, size), axis=-1)
    np.testing.assert_allclose(bands.pool(values), sums, rtol=1e-6)
    np.testing.assert_allclose(bands.spread(sums), sums.repeat(size, axis=-1), rtol=1e-6)


def test_a_circular_block_turns_with_its_input_and_reaches_its_dilation():
    rng, block = np.random.default_rng(0), CircularBlock(4, dilation=5)
    polar = rng.random((2, 72, 4), np.float32)
    block(polar)
    block.out.set_weights([rng.random(weight.shape) for weight in block.out.get_weights()])
    block.local.set_weights([rng.random(weight.shape) for weight in block.local.get_weights()])
    np.testing.assert_allclose(block(np.roll(polar, 7, axis=1)), np.roll(block(polar), 7, axis=1), rtol=1e-5)
    changed = np.abs(block(polar + np.eye(72, 1, dtype=np.float32)) - block(polar)).max(axis=(0, 2)) > 1e-4
    assert np.flatnonzero(changed).tolist() == [0, 5, 67]


def test_a_model_takes_its_weights_into_wider_bands_and_is_saved_with_them(tmp_path):
    (tmp_path / "start.keras").write_bytes(SINGLE_BINS.read_bytes())
    settings = Training(encoder="steered", initial_model=str(tmp_path / "start.keras"), band_bins=2)
    save_network(make_model(settings, ROOM), tmp_path / "model.keras")
    assert len(load_network(tmp_path / "start.keras").model.encoder.bands.hertz) == 112
    assert len(load_network(tmp_path).model.encoder.bands.hertz) == 56
    found = Localizer(ROOM, tmp_path).localize(free_field(ROOM, [(2.2, 3.2)]), RATE)
    np.testing.assert_allclose(places(found), [(2.2, 3.2)], atol=0.15)
