"""Takeda's input features (section 2.1)."""

import tensorflow as tf

from tfssl.audio.windows import middles
from tfssl.layers.stft import Stft

FRAMES = 11
BLOCK_HOP = FRAMES * 160
BLOCK_SAMPLES = 512 + (FRAMES - 1) * 160
BINS = 64

_STFT = Stft(size=512, hop=160, first_bin=21, stop_bin=21 + BINS, window="hamming")


def noise_space(audio: tf.Tensor) -> tf.Tensor:
    """The eigenvectors of each bin's correlation matrix, from 656 to 2625 Hz, all but the strongest.

    XLA computes wrong eigenvectors on a CPU, so this belongs in tf.data and outside every compiled step.

    Args:
        audio: [..., mic, sample], of which the middle `BLOCK_SAMPLES` are used.

    Returns:
        [..., bin, vector, 2, mic], by falling eigenvalue, real parts ahead of imaginary ones; zeros for silence.
    """
    block = middles(audio, BLOCK_SAMPLES)
    loudest = tf.reduce_max(tf.abs(block), axis=(-2, -1), keepdims=True)
    spectra = _STFT(tf.math.divide_no_nan(block, loudest))
    snapshots = tf.einsum("...mtb->...bmt", tf.complex(spectra[..., 0, :], spectra[..., 1, :]))
    _, columns = tf.linalg.eigh(tf.matmul(snapshots, snapshots, adjoint_b=True))
    vectors = tf.linalg.matrix_transpose(columns)[..., -2::-1, :]
    return tf.stack([tf.math.real(vectors), tf.math.imag(vectors)], axis=-2) * tf.sign(loudest)[..., None, None]
