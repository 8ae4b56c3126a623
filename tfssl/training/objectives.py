"""The two ways to solve Le Moing's minimax (eq. 2).

An objective takes a discriminator and what it sees of each domain. It returns, for each window, what the localizer
minimises and what the discriminator minimises; and the discriminator's logits.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tfssl.layers.gradient_reversal import GradientReversal


class Contest(NamedTuple):
    localizer_loss: tf.Tensor
    discriminator_loss: tf.Tensor
    source_logits: tf.Tensor
    target_logits: tf.Tensor


type Judge = Callable[[tf.Tensor], tf.Tensor]


def domain_loss(source_logits: tf.Tensor, target_logits: tf.Tensor) -> tf.Tensor:
    """Cross-entropy with the source as class 1 and the target as class 0 (eq. 2 and 3a)."""
    return tf.nn.softplus(-source_logits) + tf.nn.softplus(target_logits)


def reversal(judge: Judge, source: tf.Tensor, target: tf.Tensor) -> Contest:
    """One loss for both players; the gradient changes its sign on the way into the localizer."""
    logits = [judge(GradientReversal()(view)) for view in (source, target)]
    loss = domain_loss(*logits)
    return Contest(loss, loss, *logits)


def flipping(judge: Judge, source: tf.Tensor, target: tf.Tensor) -> Contest:
    """The localizer minimises the discriminator's loss with the labels exchanged (eq. 3b)."""
    logits = [judge(view) for view in (source, target)]
    return Contest(domain_loss(*reversed(logits)), domain_loss(*logits), *logits)


OBJECTIVES = {"reversal": reversal, "flipping": flipping}
