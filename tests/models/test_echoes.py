import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tfssl.models.steered.echoes import unpredicted, virtual_mics

RING = 0.04 * np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])


def gaussian(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def remainder(spectra, mics, padding=0):
    """Of one bin's spectra [mic, frame], with every frame counting alike."""
    mask = np.float32(np.arange(len(mics) + padding) < len(mics))
    spectra, mics = (np.pad(each, [(0, padding), (0, 0)]) for each in (spectra, mics))
    parts = (tf.constant(part[None, None, :, :, None], tf.float32) for part in (spectra.real, spectra.imag))
    real, imag = unpredicted(*parts, 1.0, virtual_mics(np.float32(mics[None]), mask[None]))
    return (real.numpy() + 1j * imag.numpy())[0, 0, :, :, 0]


def test_what_is_unpredicted_is_the_remainder_of_least_squares():
    rng = np.random.default_rng(0)
    mics, spectra = rng.uniform(-0.05, 0.05, (5, 3)), gaussian(rng, 5, 4000)
    spectra[:, 1:] += 0.3 * gaussian(rng, 5, 5) @ spectra[:, :-1]
    before = np.pad(np.c_[np.ones(5), mics[:, :2]].T @ spectra[:, :-1], [(0, 0), (1, 0)])
    expected = spectra - np.linalg.lstsq(before.T, spectra.T)[0].T @ before
    assert np.abs(expected - spectra).mean() > 0.5
    np.testing.assert_allclose(remainder(spectra, mics), expected, atol=0.03)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_an_echo_from_elsewhere_is_taken_out_whatever_the_errors_of_the_microphones(seed):
    rng = np.random.default_rng(seed)
    sound, errors = gaussian(rng, 400), np.exp(0.3 * gaussian(rng, 4, 1))
    direct = errors * np.outer(np.exp(40j * RING[:, 0]), sound)
    echo = errors * np.outer(0.6 * np.exp(40j * RING[:, 1]), np.r_[0, sound[:-1]])
    assert np.linalg.norm(remainder(direct + echo, RING) - direct) < 0.25 * np.linalg.norm(echo)


@settings(max_examples=10)
@given(st.integers(2, 9), st.integers(0, 3), st.integers(0, 1000))
def test_neither_the_order_of_microphones_nor_padding_matters(count, padding, seed):
    rng = np.random.default_rng(seed)
    mics, spectra, order = rng.uniform(-0.05, 0.05, (count, 3)), gaussian(rng, count, 20), rng.permutation(count)
    found = remainder(spectra[order], mics[order], padding)
    np.testing.assert_allclose(found[:count], remainder(spectra, mics)[order], atol=1e-4)
    assert not found[count:].any()
