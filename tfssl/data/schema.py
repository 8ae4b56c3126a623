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


def parse(serialised: tf.Tensor) -> dict[str, tf.Tensor]:
    """Examples [window] of one shard as tensors.

    Returns:
        The layout as in `geometry_tensors`, and
        audio: [window, array, mic, sample].
        sources: [window, source, 3], padded with zeros.
        source_mask: [window, source].
    """
    fields = tf.io.parse_example(serialised, _FEATURES)
    windows, arrays = tf.shape(serialised)[0], tf.shape(fields["heights"])[1]
    geometry = {name: tf.reshape(fields[name][0], shape) for name, shape in _GEOMETRY_SHAPES.items()}
    mic_mask = tf.reshape(fields["mic_mask"][0], (arrays, -1))

    samples = tf.reshape(tf.io.decode_raw(fields["audio"], tf.int16), (windows, -1, WINDOW_SAMPLES))
    channels = tf.cast(tf.cumsum(fields["mic_mask"][0]), tf.int32) - 1
    channels = tf.reshape(channels, tf.shape(mic_mask))
    scales = tf.gather(fields["scales"], channels, axis=1) * mic_mask
    slots = tf.shape(fields["sources"])[1] // 3
    return geometry | {
        "mics": tf.reshape(fields["mics"][0], (arrays, -1, 3)),
        "mic_mask": mic_mask,
        "audio": tf.cast(tf.gather(samples, channels, axis=1), tf.float32) * scales[..., None],
        "sources": tf.reshape(fields["sources"], (windows, slots, 3)),
        "source_mask": tf.sequence_mask(tf.maximum(fields["source_count"], 0), slots, tf.float32),
    }
