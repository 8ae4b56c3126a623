"""A variant of Takeda's adaptation that cannot collapse."""

import keras
import numpy as np
import tensorflow as tf

from tfssl.adaptation.entropy import EntropyAdapter, Utterance
from tfssl.adaptation.settings import Entropy
from tfssl.conventions import Floats
from tfssl.geometry.array import wrap
from tfssl.models.direction import DirectionModel, by_azimuth
from tfssl.scoring.blocks import STEPS
from tfssl.training.optimizers import FusedAdam

_SAFE_UPDATES = 40
_PULL = 0.02
_NEIGHBOUR_BLOCKS = 6.0
_QUIET_SHARE = 0.08


class SafeAdapter(EntropyAdapter):
    """Minimises cross-entropy against fixed targets, in place of entropy against the network's moving output.

    A loud block's target is the azimuth on which its neighbours agree; a quiet block's, or one with no agreement
    around it, is its starting posterior. Nothing rewards "no sound" where there was sound, and a pull toward the
    identity gives the input transform a minimum to settle in, so more updates do no harm.
    """

    def __init__(self, model: DirectionModel, settings: Entropy) -> None:
        super().__init__(model, Entropy("safe", _SAFE_UPDATES))

    def make_optimizer(self) -> keras.optimizers.Optimizer:
        return FusedAdam(beta_1=0.7)

    def describe(self, blocks: Floats) -> Utterance:
        utterance = super().describe(blocks)
        posteriors = tf.nn.softmax(self.logits(utterance["spectra"]))
        start = np.c_[posteriors[:, :1], by_azimuth(posteriors)]
        return utterance | {"targets": tf.constant(agreed_targets(start, blocks), tf.float32)}

    def losses(self, logits: tf.Tensor, data: Utterance) -> tf.Tensor:
        posteriors = tf.nn.softmax(logits)
        merged = tf.concat([posteriors[:, :1], by_azimuth(posteriors)], axis=-1)
        moved = tf.add_n([tf.reduce_sum((v - start) ** 2) for v, start in zip(self.chosen, self._start, strict=False)])
        return _PULL * moved - tf.reduce_sum(data["targets"] * tf.math.log(merged + 1e-20), axis=-1)


def agreed_targets(posteriors: Floats, blocks: Floats) -> Floats:
    """Targets for posteriors [block, 1 + azimuth], whose first column is "no sound"."""
    levels = np.diff(blocks).std(axis=(1, 2))
    loud = levels > _QUIET_SHARE * np.sqrt(np.mean(levels**2))
    # A rising level marks direct sound, which reverberation has not yet caught up with.
    rising = (levels / (levels + np.r_[levels[0], levels[:-1]] + 1e-30)) ** 2
    steps = np.arange(len(blocks))
    nearness = np.exp(-np.abs(steps[:, None] - steps) / _NEIGHBOUR_BLOCKS) * loud * rising
    votes = nearness @ posteriors[:, 1:]
    near = np.roll(votes, 1, axis=1) + votes + np.roll(votes, -1, axis=1)
    agreed = loud & (near.max(axis=1) > np.maximum(0.3 * votes.sum(axis=1), 0.1 * nearness.sum(axis=1)))
    common, own = (near + votes).argmax(axis=1), posteriors[:, 1:].argmax(axis=1)
    # Echoes can shift most blocks by one step, so a majority is no reason to overrule a block that is that near.
    beside = np.abs(wrap(own - common, STEPS)) <= 1
    return np.where(agreed[:, None], np.eye(1 + STEPS)[1 + np.where(beside, own, common)], posteriors)
