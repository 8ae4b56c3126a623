"""One example as a `tf.train.Example`, the same for simulated and recorded sound. docs/formats.md lists the fields."""

import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfssl import files
from tfssl.audio.clips import Clips
from tfssl.conventions import WINDOW_SAMPLES, Floats
from tfssl.data.geometry import geometry_tensors
from tfssl.data.manifest import FORMAT_VERSION, Shard

_FULL_SCALE = 2**15 - 1
_GEOMETRY_SHAPES = {"poses": (-1, 3), "heights": (-1,), "area": (2, 2)}
_FLOAT_FIELDS = ("scales", "sources", "mics", "mic_mask", *_GEOMETRY_SHAPES)
_FEATURES = {
    "audio": tf.io.FixedLenFeature([], tf.string),
    "source_count": tf.io.FixedLenFeature([], tf.int64),
    **{name: tf.io.FixedLenSequenceFeature([], tf.float32, allow_missing=True) for name in _FLOAT_FIELDS},
}


def write_shard(path: Path, group: int, clips: Clips) -> Shard:
    example = tf.train.Example()
    fields = example.features.feature
    fields["format_version"].int64_list.value.append(FORMAT_VERSION)
    for name, value in geometry_tensors(clips.layout).items():
        fields[name].float_list.value.extend(value.ravel().tolist())
    with files.failed_writes(path, tf.errors.OpError), tf.io.TFRecordWriter(str(path)) as writer:
        for index, audio in enumerate(clips.audio):
            # Each channel fills the 16 bits, so a quiet one loses nothing.
            scales = np.maximum(np.abs(audio).max(axis=1), 1e-30) / _FULL_SCALE
            sources: Floats = np.empty((0, 3)) if clips.sources is None else clips.sources[index]
            fields["audio"].bytes_list.value[:] = [np.rint(audio / scales[:, None]).astype("<i2").tobytes()]
            fields["scales"].float_list.value[:] = scales.tolist()
            fields["sources"].float_list.value[:] = sources.ravel().tolist()
            fields["source_count"].int64_list.value[:] = [-1 if clips.sources is None else len(sources)]
            writer.write(example.SerializeToString(deterministic=True))
    content = path.read_bytes()
    labelled = clips.sources is not None
    return Shard(path.name, group, len(clips), labelled, len(content), zlib.crc32(content), clips.layout.to_toml())


def parse(serialised: tf.Tensor, step: int = 1) -> dict[str, tf.Tensor]:
    """Examples [window] of one shard as tensors, with microphones and sources padded to a multiple of `step`.

    Returns:
        The layout as in `geometry_tensors`, and
        samples, scales: 16 bits [window, array, mic, sample] and [window, array, mic], of which `decoded` makes audio.
        sources: [window, source, 3], padded with zeros.
        source_mask: [window, source].
    """
    fields = tf.io.parse_example(serialised, _FEATURES)
    windows, arrays = tf.shape(serialised)[0], tf.shape(fields["heights"])[1]
    geometry = {name: tf.reshape(fields[name][0], shape) for name, shape in _GEOMETRY_SHAPES.items()}

    def padded(values: tf.Tensor) -> tf.Tensor:
        size = tf.shape(values)[1]
        return tf.pad(values, [(0, 0), (0, tf.maximum(size + -size % step, step) - size), (0, 0)])

    mic_mask = padded(tf.reshape(fields["mic_mask"][0], (arrays, -1, 1)))[..., 0]
    channels = tf.reshape(tf.cumsum(tf.cast(tf.reshape(mic_mask, (-1,)), tf.int32)) - 1, tf.shape(mic_mask))
    samples = tf.reshape(tf.io.decode_raw(fields["audio"], tf.int16), (windows, -1, WINDOW_SAMPLES))
    sources = padded(tf.reshape(fields["sources"], (windows, tf.shape(fields["sources"])[1] // 3, 3)))
    return geometry | {
        "mics": padded(tf.reshape(fields["mics"][0], (arrays, -1, 3))),
        "mic_mask": mic_mask,
        "samples": tf.gather(samples, channels, axis=1),
        "scales": tf.gather(fields["scales"], channels, axis=1) * mic_mask,
        "sources": sources,
        "source_mask": tf.sequence_mask(tf.maximum(fields["source_count"], 0), tf.shape(sources)[1], tf.float32),
    }


def decoded(batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """With "audio" in place of any samples and scales. Training leaves this to its step, so half as much is copied."""
    if "samples" not in batch:
        return batch
    audio = tf.cast(batch["samples"], tf.float32) * batch["scales"][..., None]
    return {name: value for name, value in batch.items() if name not in ("samples", "scales")} | {"audio": audio}
