"""The training step, supervised or adversarial, on any number of devices."""

import functools

import keras
import tensorflow as tf

from tfssl.data.schema import decoded
from tfssl.errors import InputError
from tfssl.models.base import Batch, LocalizingModel
from tfssl.models.discriminators import IntermediateDiscriminator, OutputDiscriminator
from tfssl.training.objectives import OBJECTIVES
from tfssl.training.optimizers import discriminator_optimizer, localizer_optimizer
from tfssl.training.settings import Training

_DISCRIMINATORS = {"intermediate": IntermediateDiscriminator, "output": OutputDiscriminator}

type Domains = dict[str, Batch]
"""A "source" batch, a "target" batch or both. Each has its labels only if the run may use them."""


class Trainer(keras.Model):
    """Wraps a model with its discriminators and optimizers. Make it in the strategy's scope."""

    def __init__(self, localizer: LocalizingModel, settings: Training) -> None:
        super().__init__()
        self.localizer, self.settings, self.strategy = localizer, settings, tf.distribute.get_strategy()
        layouts, replicas = settings.batch_size // settings.windows_per_layout, self.strategy.num_replicas_in_sync
        if layouts % replicas:
            raise InputError(
                f"{replicas} devices cannot share a batch of {layouts} layouts. Make batch_size a multiple of "
                f"{replicas} x windows_per_layout ({replicas * settings.windows_per_layout})."
            )
        self.discriminators = {
            level: _DISCRIMINATORS[level](getattr(settings, f"{level}_width"), getattr(settings, f"{level}_depth"))
            for level in settings.discriminators
        }
        # Everything is built before a checkpoint is restored, which would skip what does not exist yet.
        outputs = localizer.silent_outputs()
        for discriminator in self.discriminators.values():
            discriminator(discriminator.view(outputs))
        self.localizer_optimizer = localizer_optimizer(settings)
        self.localizer_optimizer.build(localizer.trainable_variables)
        self.discriminator_optimizer = discriminator_optimizer(settings)
        self.discriminator_optimizer.build(self.discriminator_variables)
        # Keras turns XLA off under a strategy, so the gradients are compiled here and the updates are not.
        self._compiled_gradients = tf.function(self.gradients, jit_compile=True, autograph=False)
        self.built = True

    @property
    def step(self) -> int:
        """How many steps are done."""
        return int(self.localizer_optimizer.iterations.numpy())

    @property
    def discriminator_variables(self) -> list[keras.Variable]:
        return [variable for each in self.discriminators.values() for variable in each.trainable_variables]

    @property
    def supervised_state(self) -> list[keras.Variable]:
        """All that supervised steps change, in a fixed order."""
        return self.localizer.variables + self.localizer_optimizer.variables

    @property
    def state(self) -> list[keras.Variable]:
        """All that a run needs in order to go on, in a fixed order."""
        return self.supervised_state + self.discriminator_variables + self.discriminator_optimizer.variables

    def train_step(self, data: Domains, adversarial: bool = False) -> dict[str, tf.Tensor]:
        """One update on one replica. The returned means add up over the replicas to the whole batch's."""
        localizer_gradients, discriminator_gradients, logs = self._compiled_gradients(data, adversarial)
        if self.settings.clip_norm:
            context = tf.distribute.get_replica_context()
            clipped, _ = tf.clip_by_global_norm(context.all_reduce("sum", localizer_gradients), self.settings.clip_norm)
            localizer_gradients = [gradient / context.num_replicas_in_sync for gradient in clipped]
        self.localizer_optimizer.apply(localizer_gradients, self.localizer.trainable_variables)
        if adversarial:
            self.discriminator_optimizer.apply(discriminator_gradients, self.discriminator_variables)
        return logs

    def gradients(
        self, data: Domains, adversarial: bool
    ) -> tuple[list[tf.Tensor], list[tf.Tensor], dict[str, tf.Tensor]]:
        """The localizer's gradients, the discriminators', and values to log. Each player gets only its own loss's."""
        mean = functools.partial(_share_of_mean, batch_size=self.settings.batch_size)
        with tf.GradientTape(persistent=True) as tape:
            outputs = {domain: self.localizer(decoded(batch), training=True) for domain, batch in data.items()}
            logs = {
                f"loss/{domain}_{name}": mean(loss)
                for domain in self.settings.labelled
                for name, loss in self.localizer.supervised_losses(
                    outputs[domain], data[domain], self.settings.heatmap_loss
                ).items()
            }
            localizer_loss, discriminator_loss = tf.add_n(list(logs.values())), tf.constant(0.0)
            for level, judge in self.discriminators.items() if adversarial else ():
                views = (judge.view(outputs[domain]) for domain in ("source", "target"))
                contest = OBJECTIVES[self.settings.objective](judge, *views)
                localizer_loss += getattr(self.settings, f"{level}_weight") * mean(contest.localizer_loss)
                discriminator_loss += mean(contest.discriminator_loss)
                right = tf.cast(tf.stack([contest.source_logits > 0, contest.target_logits < 0]), tf.float32)
                logs[f"loss/{level}_discriminator"] = mean(contest.discriminator_loss)
                logs[f"accuracy/{level}_discriminator"] = mean(right) / 2

        def dense_gradients(loss: tf.Tensor, variables: list[keras.Variable]) -> list[tf.Tensor]:
            gradients = tape.gradient(loss, variables, unconnected_gradients="zero")
            return [tf.convert_to_tensor(gradient) for gradient in gradients]

        return (
            dense_gradients(localizer_loss, self.localizer.trainable_variables),
            dense_gradients(discriminator_loss, self.discriminator_variables) if adversarial else [],
            logs,
        )


def _share_of_mean(values: tf.Tensor, batch_size: int) -> tf.Tensor:
    """This replica's part of the mean over the whole batch, since optimizers sum the replicas' gradients."""
    return tf.reduce_sum(values) / batch_size
