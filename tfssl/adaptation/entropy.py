"""Takeda's adaptation of the direction classifier to one utterance (section 3)."""

import itertools
from collections.abc import Iterator

import keras
import tensorflow as tf

from tfssl.adaptation.settings import RATES, Entropy
from tfssl.audio.windows import middles
from tfssl.conventions import Floats
from tfssl.models.direction import DirectionModel

type Utterance = dict[str, tf.Tensor]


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
