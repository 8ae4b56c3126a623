"""Dense layers for tensors of many axes."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("tfssl")
class Pointwise(keras.layers.Dense):
    """A dense layer over the last axis as one plain matrix product, which is quicker than a broadcast one."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        outputs = tf.matmul(tf.reshape(inputs, (-1, inputs.shape[-1])), self.kernel)
        outputs = self.activation(tf.nn.bias_add(outputs, self.bias) if self.use_bias else outputs)
        return tf.reshape(outputs, (*keras.ops.shape(inputs)[:-1], self.units))


class Planewise(keras.layers.Dense):
    """A dense layer over the first axis. Where channels are few, whole planes are far quicker to stack and to slice."""

    def build(self, shape: tuple[int, ...]) -> None:
        super().build((None, shape[0]))
        self.input_spec = None

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        outputs = tf.matmul(self.kernel, tf.reshape(inputs, (inputs.shape[0], -1)), transpose_a=True)
        outputs = self.activation(outputs + self.bias[:, None] if self.use_bias else outputs)
        return tf.reshape(outputs, (self.units, *keras.ops.shape(inputs)[1:]))
