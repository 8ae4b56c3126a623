"""tf.data pipelines from records to batches."""

from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from tfssl.audio.clips import Clips
from tfssl.data import schema
from tfssl.data.manifest import Records
from tfssl.errors import InputError

_OPEN_SHARDS = 32
_SHUFFLED_WINDOWS = 1024
# XLA compiles each new shape afresh, so the numbers of microphones and sources are rounded up.
_PADDING_STEP = 4


def training_batches(
    records: Records,
    spectra: Callable[[tf.Tensor], tf.Tensor] | None,
    *,
    layouts: int,
    windows: int,
    seed: tuple[int, ...],
    first_step: int = 0,
    labels: bool = True,
) -> tf.data.Dataset:
    """Endless batches of `layouts` groups of `windows` windows; each group comes from one shard.

    The batch of a step is a pure function of the seed and that step. Batches hold what `schema.parse` gives, with a
    leading layout axis. Any `spectra` function's result takes the place of the sound.
    Without `labels`, sources are left out.
    """
    groups = sum(shard.examples // windows for shard in records.shards)
    if not groups:
        raise InputError(
            f"no shard in {records.folder} has the {windows} examples that a batch takes from one. "
            "Give more sound, or lower windows_per_layout."
        )
    paths = tf.constant([str(path) for path in records.paths])
    base = int(np.random.SeedSequence(seed).generate_state(1)[0])

    def shard_groups(path: tf.Tensor, key: tf.Tensor) -> tf.data.Dataset:
        examples = tf.data.TFRecordDataset(path)
        # One group's worth of examples moves to the end, at a random cut, so groups differ from epoch to epoch.
        cut = tf.random.stateless_uniform((), key, 0, windows, tf.int64)
        return examples.skip(cut).concatenate(examples.take(cut)).batch(windows, drop_remainder=True)

    def epoch(number: tf.Tensor) -> tf.data.Dataset:
        order = tf.argsort(tf.random.stateless_uniform(tf.shape(paths), (base, number)))
        keys = tf.random.experimental.stateless_split(tf.stack([number, base]), len(records.shards))
        shards = tf.data.Dataset.from_tensor_slices((tf.gather(paths, order), keys))
        mixed = shards.interleave(shard_groups, cycle_length=_OPEN_SHARDS)
        return mixed.shuffle(_SHUFFLED_WINDOWS // windows + 1, seed=base, reshuffle_each_iteration=False)

    def finish(batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        batch = {name: value for name, value in batch.items() if labels or name not in ("sources", "source_mask")}
        if spectra:
            batch = schema.decoded(batch)
            batch["spectra"] = spectra(batch.pop("audio"))
        return batch

    first_epoch, done = divmod(first_step * layouts, groups)
    stream = tf.data.Dataset.counter(first_epoch).flat_map(epoch).skip(done)
    padded = stream.map(lambda group: schema.parse(group, _PADDING_STEP)).padded_batch(layouts, drop_remainder=True)
    return padded.map(finish).prefetch(2)


def read_clips(records: Records) -> Iterator[Clips]:
    """Every example in order, a shard at a time."""
    for shard, path in zip(records.shards, records.paths, strict=True):
        try:
            serialised = tf.data.TFRecordDataset(str(path)).batch(shard.examples).get_single_element()
        except tf.errors.OpError:
            records.verify()
            raise
        group = {name: value.numpy() for name, value in schema.decoded(schema.parse(serialised)).items()}
        sources = [each[mask > 0] for each, mask in zip(group["sources"], group["source_mask"], strict=True)]
        yield Clips(shard.layout, group["audio"][:, group["mic_mask"] > 0], sources if shard.labelled else None)
