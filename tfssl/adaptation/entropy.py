"""Takeda's adaptation of the direction classifier to one utterance (section 3), and a variant that cannot collapse."""

import itertools
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from tfssl.adaptation.settings import RATES, Entropy
from tfssl.audio.windows import middles
from tfssl.conventions import Floats
from tfssl.data.geometry import geometry_tensors
from tfssl.errors import InputError
from tfssl.geometry.array import wrap
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import Model
from tfssl.models.detector import Detector, read_peaks
from tfssl.models.direction import DirectionModel, by_azimuth
from tfssl.models.network import Network
from tfssl.scoring.blocks import STEPS
from tfssl.scoring.peaks import Peaks
from tfssl.training.distribution import make_strategy
from tfssl.training.optimizers import FusedAdam

_SAFE_UPDATES = 40
_PULL = 0.02
_NEIGHBOUR_BLOCKS = 6.0
_QUIET_SHARE = 0.08

Utterance = dict[str, tf.Tensor]


def entropy(logits: tf.Tensor) -> tf.Tensor:
    """Eq. 4 for each block [block]."""
    return -tf.reduce_sum(tf.nn.softmax(logits) * tf.nn.log_softmax(logits), axis=-1)


class EntropyAdapter(keras.Model):
    """The paper's method: plain gradient descent on the entropy, which for the input transform is eq. 6.

    It works on its own copy of a model. Make it in the strategy's scope.
    """

    def __init__(self, model: DirectionModel, settings: Entropy) -> None:
        super().__init__()
        self.model, self.strategy, self.settings = model.copy(), tf.distribute.get_strategy(), settings
        whole = settings.entropy_variant == "whole"
        self.model.transform.trainable = True
        self.chosen = self.model.dense_variables if whole else self.model.transform.weights
        self.rate = settings.entropy_rate or RATES[settings.entropy_variant]
        self.descent = self.make_optimizer()
        self.descent.build(self.chosen)
        self._start = [variable.numpy() for variable in self.chosen + self.descent.variables]
        self.logits = tf.function(self._logits, autograph=False, reduce_retracing=True)
        self._update = tf.function(self._distributed_step, autograph=False, reduce_retracing=True)
        self.built = True

    def make_optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.SGD()

    def fit_utterance(self, blocks: Floats) -> tf.Tensor:
        """Adapts afresh to blocks [block, mic, sample], and gives their logits [block, class]."""
        *_, utterance = itertools.islice(self.updates(blocks), self.settings.entropy_iterations + 1)
        return self.logits(utterance["spectra"])

    def updates(self, blocks: Floats) -> Iterator[Utterance]:
        """Yields at the starting weights, and again after each update, without end."""
        for variable, value in zip(self.chosen + self.descent.variables, self._start, strict=True):
            variable.assign(value)
        self.descent.learning_rate = self.rate
        utterance = self.describe(middles(blocks, self.model.window_samples))
        while True:
            yield utterance
            self._update(utterance)

    def describe(self, blocks: Floats) -> Utterance:
        """What `losses` needs of an utterance; every tensor leads with the block."""
        spectra = self.model.spectra(tf.constant(blocks[None, :, None], tf.float32))[0]
        return {"spectra": spectra, "shares": tf.fill([len(blocks)], 1 / len(blocks))}

    def losses(self, logits: tf.Tensor, data: Utterance) -> tf.Tensor:
        return entropy(logits)

    def train_step(self, data: Utterance) -> None:
        """One update from this replica's blocks."""
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch([variable.value for variable in self.chosen])
            loss = tf.reduce_sum(data["shares"] * self.losses(self._logits(data["spectra"]), data))
        self.descent.apply(tape.gradient(loss, self.chosen), self.chosen)

    def _logits(self, spectra: tf.Tensor) -> tf.Tensor:
        return self.model({"spectra": spectra[None]})["logits"][0]

    def _distributed_step(self, utterance: Utterance) -> None:
        def own_blocks(context: tf.distribute.experimental.ValueContext) -> Utterance:
            own = slice(context.replica_id_in_sync_group, None, context.num_replicas_in_sync)
            return {name: values[own] for name, values in utterance.items()}

        self.strategy.run(self.train_step, (self.strategy.experimental_distribute_values_from_function(own_blocks),))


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


def make_adapter(model: Model, settings: Entropy, strategy: tf.distribute.Strategy | None = None) -> EntropyAdapter:
    if not (isinstance(model, Network) and isinstance(model.model, DirectionModel)):
        raise InputError("adapting to each utterance needs a --model that was trained with configs/direction.flags.")
    with (strategy or make_strategy()).scope():
        return (SafeAdapter if settings.entropy_variant == "safe" else EntropyAdapter)(model.model, settings)


class AdaptingDetector(Detector):
    """Adapts afresh to each run of blocks that it is given: an utterance, or up to 10 s of a longer take."""

    windows_at_once = 128

    def __init__(self, layout: Layout, model: Model, adapter: EntropyAdapter) -> None:
        self._plain, self._adapter = model(layout), adapter
        super().__init__(layout, self._plain.threshold)
        self.window_samples, self.hop_samples = self._plain.window_samples, self._plain.hop_samples

    def look(self, windows: Floats) -> tuple[Peaks, Floats]:
        logits = self._adapter.fit_utterance(windows)
        poses = geometry_tensors(self.layout)["poses"][None]
        found = self._adapter.model.read_directions({"logits": logits[None]}, poses)
        return read_peaks({name: value.numpy()[0] for name, value in found.items()}, self.layout)
