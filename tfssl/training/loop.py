"""Feeding a trainer, step after step, with checkpoints."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfssl.data.manifest import Records
from tfssl.data.pipeline import training_batches
from tfssl.errors import InputError
from tfssl.runtime import CORES
from tfssl.training.checkpoints import save_checkpoint
from tfssl.training.distribution import is_chief
from tfssl.training.trainer import Trainer

_CHECKPOINT_S = 20.0


class DivergenceError(InputError):
    """A loss or a weight is no longer finite."""


def domain_batches(trainer: Trainer, records: dict[str, Records], *, adversarial: bool) -> tf.data.Dataset:
    """The batches from the trainer's present step on. A domain's labels are there only if the run may use them."""
    settings = trainer.settings
    return tf.data.Dataset.zip(
        {
            name: training_batches(
                records[name],
                None if trainer.localizer.compiles_spectra else trainer.localizer.spectra,
                layouts=settings.batch_size // settings.windows_per_layout,
                windows=settings.windows_per_layout,
                seed=(settings.seed, index),
                first_step=trainer.step,
                labels=name in settings.labelled,
            )
            for index, name in enumerate(("source", "target"))
            if adversarial or name in settings.labelled
        }
    )


def distributed_step(
    trainer: Trainer, batches: tf.data.Dataset, *, adversarial: bool
) -> Callable[[], dict[str, float]]:
    """A function that takes the next step on all replicas, and gives the values to log."""
    strategy, options = trainer.strategy, tf.data.Options()
    # Every worker draws the same batches and keeps its own part of each, so their number changes nothing.
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    # On a CPU the step wants every core, and input that spreads each small operation over them only gets in its way.
    options.threading.max_intra_op_parallelism = 1
    options.threading.private_threadpool_size = max(1, CORES // 2)
    iterator = iter(strategy.experimental_distribute_dataset(batches.with_options(options)))

    @tf.function(autograph=False)
    def step() -> dict[str, tf.Tensor]:
        logs = strategy.run(trainer.train_step, (next(iterator), adversarial))
        return {name: strategy.reduce("sum", value, None) for name, value in logs.items()}

    return lambda: {name: float(value) for name, value in step().items()}


def run_steps(trainer: Trainer, records: dict[str, Records], stop: int, checkpoint: Path) -> Iterator[dict[str, float]]:
    """Trains up to step `stop`, within one phase, and yields each step's values to log."""
    start, saved_at = trainer.step, time.monotonic()
    adversarial = start >= trainer.settings.supervised_steps
    if start >= stop:
        return
    step = distributed_step(trainer, domain_batches(trainer, records, adversarial=adversarial), adversarial=adversarial)
    for number in range(start + 1, stop + 1):
        try:
            logs = step()
            if not np.isfinite(list(logs.values())).all():
                raise FloatingPointError("the loss is no longer finite")
            if is_chief(trainer.strategy) and (number == stop or time.monotonic() > saved_at + _CHECKPOINT_S):
                save_checkpoint(trainer.state, checkpoint)
                saved_at = time.monotonic()
        except FloatingPointError as error:
            kept = f" The last good checkpoint stays at {checkpoint}." if checkpoint.exists() else ""
            raise DivergenceError(
                f"{error} at step {number}.{kept} Try a lower --learning_rate in a new run."
            ) from error
        yield logs
