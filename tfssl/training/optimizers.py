"""Optimizers and their learning rates."""

import keras
import tensorflow as tf

from tfssl.training.settings import Training

_WARM_UP_STEPS = 100


class Trapezoid(keras.optimizers.schedules.LearningRateSchedule):
    """A rate that rises for a few steps, holds, and falls in a line to 0 over the last share of the run."""

    def __init__(self, settings: Training) -> None:
        self.settings = settings

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        step, steps = tf.cast(step, tf.float32), self.settings.steps
        rising = (step + 1) / min(_WARM_UP_STEPS, steps / 10)
        falling = (steps - step) / max(1.0, steps * self.settings.decay_share)
        return self.settings.learning_rate * tf.minimum(1.0, tf.minimum(rising, falling))


class FusedAdam(keras.optimizers.Adam):
    """Adam as TensorFlow's single kernel. Keras' dozen operations for each weight would take half of a step."""

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


class CompiledMuon(keras.optimizers.Muon):
    """Muon, whose forty small operations for each matrix would otherwise take a third of a step."""

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        # Orthogonalising an output layer of a few units would give its weakest direction a full step.
        return len(variable.shape) != 2 or min(variable.shape) < 8

    @tf.function(jit_compile=True, autograph=False)
    def zeropower_via_newtonschulz5(self, x: tf.Tensor, steps: int) -> tf.Tensor:
        return keras.optimizers.Muon.zeropower_via_newtonschulz5(self, x, steps)


def localizer_optimizer(settings: Training) -> keras.optimizers.Optimizer:
    if settings.optimizer == "muon":
        return CompiledMuon(Trapezoid(settings), adam_beta_2=0.99, weight_decay=0.02, adam_weight_decay=0.02)
    if settings.optimizer == "adagrad":
        return keras.optimizers.Adagrad(Trapezoid(settings), initial_accumulator_value=1e-4)
    return FusedAdam(Trapezoid(settings), beta_1=settings.beta_1)


def discriminator_optimizer(settings: Training) -> keras.optimizers.Optimizer:
    return FusedAdam(settings.discriminator_learning_rate, beta_1=0.5)
