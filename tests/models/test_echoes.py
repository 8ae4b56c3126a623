import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tfssl.models.steered.bins import outer_entries
from tfssl.models.steered.echoes import describe_whitening, unpredicted

HERTZ = np.float32([400, 1500, 3800])


def described(mics, padding=0):
    padded, mask = np.pad(mics, [(0, padding), (0, 0)]), np.arange(len(mics) + padding) < len(mics)
    return describe_whitening(tf.constant(padded[None], tf.float32), tf.constant(mask[None], tf.float32), HERTZ)


def parts(values):
    return tf.constant(values.real, tf.float32), tf.constant(values.imag, tf.float32)


def gaussian(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


@settings(max_examples=12)
@given(st.integers(2, 9), st.integers(0, 3), st.integers(0, 1000))
def test_whitened_power_is_that_of_a_superdirective_beam(count, padding, seed):
    rng = np.random.default_rng(seed)
    mics, heard = rng.uniform(-0.06, 0.06, (count, 3)), gaussian(rng, len(HERTZ), count)
    known = described(mics, padding)
    entries = np.concatenate(outer_entries(*parts(np.pad(heard, [(0, 0), (0, padding)])[None])), axis=2)[0]
    azimuths = np.radians(np.arange(0, 360, 5))
    for band, hertz in enumerate(HERTZ):
        coherence = np.sinc(2 * hertz * cdist(mics, mics) / 343) + 0.05 * np.eye(count)
        waves = np.exp(2j * np.pi * hertz / 343 * mics[:, :2] @ [np.cos(azimuths), np.sin(azimuths)])
        beams = np.linalg.solve(coherence, waves)
        powers = np.abs(heard[band] @ beams.conj()) ** 2 / np.sum(waves.conj() * beams, axis=0).real
        total = np.vdot(heard[band], np.linalg.solve(coherence, heard[band])).real
        np.testing.assert_allclose(
            entries[band] @ known["white_steering"].numpy()[0, 0, band], powers, atol=1e-3 * total
        )
        np.testing.assert_allclose(entries[band] @ known["white_total"].numpy()[0, :, band], total, rtol=1e-3)


def remainder(spectra, mics):
    """Of one bin's spectra [mic, frame], at a level that `unpredicted` leaves alone."""
    level = tf.fill((1, 1, spectra.shape[1], 1), 1 / 1.05)
    real, imag = unpredicted(*parts(spectra[None, None, :, :, None]), level, described(mics)["patterns"])
    return (real.numpy() + 1j * imag.numpy())[0, 0, :, :, 0]


def test_what_is_unpredicted_is_the_remainder_of_least_squares():
    rng = np.random.default_rng(0)
    mics, spectra = rng.uniform(-0.05, 0.05, (5, 3)), gaussian(rng, 5, 4000)
    spectra[:, 1:] += 0.3 * gaussian(rng, 5, 5) @ spectra[:, :-1]
    before = np.pad(np.c_[np.ones(5), mics[:, :2]].T @ spectra[:, :-1], [(0, 0), (1, 0)])
    expected = spectra - np.linalg.lstsq(before.T, spectra.T)[0].T @ before
    assert np.abs(expected - spectra).mean() > 0.5
    np.testing.assert_allclose(remainder(spectra, mics), expected, atol=0.03)


def test_an_echo_from_elsewhere_is_taken_out_and_the_direct_sound_stays():
    rng = np.random.default_rng(1)
    mics, sound = 0.04 * np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)]), gaussian(rng, 400)
    direct, echo = np.exp(40j * mics[:, 0]), 0.6 * np.exp(40j * mics[:, 1])
    spectra = np.outer(direct, sound) + np.outer(echo, np.r_[0, sound[:-1]])
    wrong_before, wrong_after = (
        np.linalg.norm(x - np.outer(direct, sound)) for x in (spectra, remainder(spectra, mics))
    )
    assert wrong_after < 0.25 * wrong_before
