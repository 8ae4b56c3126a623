"""A dense layer for tensors of many axes."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("tfssl")
class Pointwise(keras.layers.Dense):
    """A dense layer over the last axis as one plain matrix product, which is quicker than a broadcast one."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        outputs = tf.matmul(tf.reshape(inputs, (-1, inputs.shape[-1])), self.kernel)
        outputs = self.activation(tf.nn.bias_add(outputs, self.bias) if self.use_bias else outputs)
        return tf.reshape(outputs, (*keras.ops.shape(inputs)[:-1], self.units))
