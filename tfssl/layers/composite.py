"""A base for layers that are made of other layers."""

from typing import Any

import keras


class Composite(keras.layers.Layer):
    """Has no weights of its own to build, so Keras need not trace it to find them; its parts build when called."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True
