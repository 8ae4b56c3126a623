"""The devices and workers that share a run."""

import contextlib
import functools
import os
from collections.abc import Iterator

import tensorflow as tf


@functools.cache
def make_strategy() -> tf.distribute.Strategy:
    """Every worker that TF_CONFIG names; or else every visible GPU; or else the CPU's logical devices.

    A process has just one, since two strategies would give their collective operations the same keys.
    """
    if os.environ.get("TF_CONFIG"):
        return tf.distribute.MultiWorkerMirroredStrategy()
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this is the one worker that writes."""
    return bool(strategy.extended.should_checkpoint)


@contextlib.contextmanager
def chief_first(strategy: tf.distribute.Strategy) -> Iterator[None]:
    """The other workers enter the block once the chief has left it, and so find what it wrote."""
    if not is_chief(strategy):
        meet(strategy)
    yield
    if is_chief(strategy):
        meet(strategy)


def meet(strategy: tf.distribute.Strategy) -> None:
    """Waits until every worker has come this far."""
    strategy.reduce("sum", strategy.experimental_distribute_values_from_function(lambda _: tf.ones(())), None).numpy()
