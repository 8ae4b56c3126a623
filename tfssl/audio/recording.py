"""A take at a layout, read in blocks as its microphones' signals at the working rate."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soxr

from tfssl.audio.channels import mic_channels
from tfssl.audio.sound_file import check_sample_rate, open_sound, sound_files
from tfssl.conventions import SAMPLE_RATE, WINDOW_S, Floats
from tfssl.errors import InputError
from tfssl.geometry.array import Array
from tfssl.geometry.layout import Layout

PathLike = str | os.PathLike[str]

_BLOCK_S = 10
_LENGTH_SLACK_S = 1.0
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class _Stream:
    """One file or one array of samples, and which of its channels to use."""

    name: str
    content: Path | np.ndarray
    sample_rate: float
    frames: int
    channels: list[int]

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate

    def blocks(self) -> Iterator[Floats]:
        """Blocks [sample, mic] of `_BLOCK_S` at the working rate; the last may be shorter."""
        return _resized(self._resampled(), _BLOCK_S * SAMPLE_RATE)

    def _resampled(self) -> Iterator[Floats]:
        if self.sample_rate == SAMPLE_RATE:
            yield from self._checked()
            return
        resampler = soxr.ResampleStream(self.sample_rate, SAMPLE_RATE, len(self.channels))
        yield from map(resampler.resample_chunk, self._checked())
        yield resampler.resample_chunk(np.empty((0, len(self.channels)), np.float32), last=True)

    def _checked(self) -> Iterator[Floats]:
        for index, raw in enumerate(self._raw(round(_BLOCK_S * self.sample_rate))):
            whole = self.channels == list(range(raw.shape[1]))
            block = np.ascontiguousarray(raw if whole else raw.take(self.channels, axis=1), np.float32)
            if not np.isfinite(block).all():
                sample, mic = np.argwhere(~np.isfinite(block))[0]
                raise InputError(
                    f"{self.name} has a sample that is not a finite number, in channel {self.channels[mic]} "
                    f"(counting from 0) at {index * _BLOCK_S + sample / self.sample_rate:.3f} s."
                )
            yield block

    def _raw(self, frames: int) -> Iterator[np.ndarray]:
        if isinstance(self.content, Path):
            with open_sound(self.content) as file:
                yield from file.blocks(frames, dtype="float32", always_2d=True)
        else:
            yield from (self.content[start : start + frames] for start in range(0, self.frames, frames))


@dataclasses.dataclass(frozen=True)
class Recording:
    """One take: a stream for all of a layout's arrays, or one for each."""

    streams: tuple[_Stream, ...]

    def __post_init__(self) -> None:
        for stream in self.streams:
            if stream.duration_s < WINDOW_S - 0.5 / SAMPLE_RATE:
                raise InputError(f"{stream.name} lasts {stream.duration_s:.3f} s, less than one {WINDOW_S} s window.")
            if stream.duration_s < self.duration_s - _LENGTH_SLACK_S:
                _log.warning("%s ends at %.1f s; the other arrays go on without it.", stream.name, stream.duration_s)

    @classmethod
    def from_files(cls, layout: Layout, paths: Sequence[PathLike]) -> "Recording":
        streams = []
        for path, arrays in zip(map(Path, paths), _arrays_of_each(layout, paths), strict=True):
            with open_sound(path) as file:
                channels = mic_channels(arrays, file.channels, str(path))
                streams.append(_Stream(str(path), path, file.samplerate, file.frames, channels))
        return cls(tuple(streams))

    @classmethod
    def from_samples(cls, layout: Layout, audio: np.ndarray, sample_rate: float) -> "Recording":
        """`audio` is [sample, channel], with every array's channels in the layout's order."""
        if audio.ndim != 2 or audio.dtype.kind not in "fi":
            raise InputError(f"audio must be numbers shaped [sample, channel], not {audio.dtype} {list(audio.shape)}.")
        check_sample_rate(sample_rate, "the audio")
        channels = mic_channels(layout.arrays, audio.shape[1], "the audio")
        return cls((_Stream("the audio", audio, sample_rate, len(audio), channels),))

    @property
    def names(self) -> list[str]:
        return [stream.name for stream in self.streams]

    @property
    def duration_s(self) -> float:
        return max(stream.duration_s for stream in self.streams)

    def blocks(self) -> Iterator[Floats]:
        """Consecutive blocks [sample, mic]. A stream that has ended gives zeros, which models treat as a dead array."""
        if len(self.streams) == 1:
            yield from self.streams[0].blocks()
            return
        edges = np.cumsum([0, *(len(stream.channels) for stream in self.streams)])
        for parts in itertools.zip_longest(*(stream.blocks() for stream in self.streams), fillvalue=np.empty((0, 1))):
            block = np.zeros((max(map(len, parts)), edges[-1]), np.float32)
            for part, (start, stop) in zip(parts, itertools.pairwise(edges), strict=True):
                block[: len(part), start:stop] = part
            yield block


def find_takes(layout: Layout, paths: Sequence[PathLike]) -> list[Recording]:
    """One take from files; or, from folders, a take for each file name in the first."""
    first = Path(paths[0])
    if not first.is_dir():
        return [Recording.from_files(layout, paths)]
    names = [path.relative_to(first) for path in sound_files(first)]
    return [Recording.from_files(layout, [Path(folder) / name for folder in paths]) for name in names]


def _arrays_of_each(layout: Layout, paths: Sequence[PathLike]) -> list[Sequence[Array]]:
    if len(paths) == 1:
        return [layout.arrays]
    if len(paths) == len(layout.arrays):
        return [[array] for array in layout.arrays]
    raise InputError(
        f"{len(paths)} audio files ({', '.join(map(str, paths))}) do not fit a layout of {len(layout.arrays)} "
        f"array{'s' * (len(layout.arrays) > 1)}. Give one file for all arrays, or one for each."
    )


def _resized(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    pending = np.empty((0, 0), np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block]) if len(pending) else block
        while len(pending) >= size:
            yield pending[:size]
            pending = pending[size:]
    if len(pending):
        yield pending
