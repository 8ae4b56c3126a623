import librosa
import numpy as np
import pytest
import tensorflow as tf

from tfssl.layers.gradient_reversal import GradientReversal
from tfssl.layers.input_transform import transform_input
from tfssl.layers.steering import AZIMUTHS, pairs, steering_table
from tfssl.layers.stft import Stft


def as_complex(values):
    return np.asarray(values)[..., 0, :] + 1j * np.asarray(values)[..., 1, :]


@pytest.mark.parametrize(("size", "hop", "window"), [(256, 121, "hann"), (512, 160, "hamming")])
def test_the_stft_agrees_with_librosa(size, hop, window):
    audio = np.random.default_rng(0).standard_normal((3, 2560)).astype(np.float32)
    expected = librosa.stft(audio, n_fft=size, hop_length=hop, window=window, center=False).swapaxes(1, 2)
    np.testing.assert_allclose(as_complex(Stft(size, hop, 2, 90, window)(audio)), expected[..., 2:90], atol=1e-4)


def test_the_input_transform_is_a_complex_gain():
    rng = np.random.default_rng(0)
    spectra, corrections = rng.random((1, 3, 2, 4, 5, 2, 6), np.float32), rng.random((1, 2, 4, 2, 6), np.float32)
    expected = as_complex(spectra) * np.exp(as_complex(corrections))[:, None, :, :, None]
    np.testing.assert_allclose(as_complex(transform_input(spectra, corrections)), expected, atol=1e-5)


@pytest.mark.parametrize("count", [2, 3, 4, 7, 8])
def test_every_pair_comes_once(count):
    first, second = (each.numpy().tolist() for each in pairs(tf.range(count), 0))
    assert sorted(map(sorted, zip(first, second, strict=True))) == np.transpose(np.triu_indices(count, 1)).tolist()


def test_steering_holds_the_cross_spectra_of_plane_waves():
    baselines, hertz = np.float32([[[0.08, -0.03, 0]]]), np.arange(1, 17, dtype=np.float32) * 400
    lead_s = (0.08 * np.cos(AZIMUTHS) - 0.03 * np.sin(AZIMUTHS)) / 343
    table = as_complex(steering_table(baselines, hertz)[0])[:, : len(AZIMUTHS)]
    np.testing.assert_allclose(table, np.exp(2j * np.pi * hertz[:, None] * lead_s), atol=1e-4)


def test_gradient_reversal_keeps_values_and_negates_gradients():
    values = tf.Variable([1.0, -2.0])
    with tf.GradientTape() as tape:
        squares = GradientReversal(0.5)(values) ** 2
    assert squares.numpy().tolist() == [1, 4]
    assert tape.gradient(squares, values).numpy().tolist() == [-1, 2]
