"""A take at a layout, read in blocks as its microphones' signals at the working rate."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tfssl.audio.alignment import LISTENED_S, lag_s, onsets
from tfssl.audio.channels import mic_channels, mic_samples, require_samples
from tfssl.audio.resampling import Resampler
from tfssl.audio.sound_file import check_sample_rate, open_sound, require_window, sound_files
from tfssl.conventions import SAMPLE_RATE, WINDOW_S, Floats
from tfssl.errors import InputError
from tfssl.geometry.array import Array
from tfssl.geometry.layout import Layout

type PathLike = str | os.PathLike[str]

# A whole number of windows, so that blocks seldom need joining.
# Two full runs of a network's windows.
_BLOCK_S = 62 * WINDOW_S
_LENGTH_SLACK_S = 1.0
# Sound itself takes this long to cross a room, and models are trained to bear it.
_HARMLESS_LAG_S = 0.035
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class _Stream:
    """One file or one array of samples, and which of its channels to use. It joins the take at `start_s`."""

    name: str
    content: Path | np.ndarray
    sample_rate: float
    frames: int
    channels: list[int]
    start_s: float = 0.0

    def __post_init__(self) -> None:
        require_window(self.name, self.frames / self.sample_rate)

    @property
    def duration_s(self) -> float:
        """When it ends, in the take's time."""
        return self.start_s + self.frames / self.sample_rate

    def blocks(self) -> Iterator[Floats]:
        """Blocks [sample, mic] of `_BLOCK_S` at the working rate; the last may be shorter."""
        resampler = Resampler(self.sample_rate, len(self.channels))
        lead_in = np.zeros((max(0, round(self.start_s * SAMPLE_RATE)), len(self.channels)), np.float32)
        return _resized(itertools.chain([lead_in], resampler.all(self._checked())), round(_BLOCK_S * SAMPLE_RATE))

    def aligned(self, first: _Stream) -> _Stream:
        """Moved onto the first stream's clock: by its lag at the start, and by its drift if the take is long."""
        if (lag := self._lag_s(first, 0)) is None:
            _log.warning("%s shows no clear lag from %s, so both are taken to start together.", self.name, first.name)
            return self
        stream = dataclasses.replace(self, start_s=-lag) if abs(lag) > _HARMLESS_LAG_S else self
        if stream.start_s:
            when = "after" if lag < 0 else "before"
            _log.warning("%s was started %.2f s %s %s; they are now aligned.", self.name, abs(lag), when, first.name)
        late_s = min(stream.duration_s, first.duration_s) - LISTENED_S
        if late_s > 2 * LISTENED_S and abs(drift := stream._lag_s(first, late_s) or 0) > 2 * _HARMLESS_LAG_S:
            _log.warning("%s drifts %.2f s from %s; that is now undone.", self.name, abs(drift), first.name)
            return dataclasses.replace(stream, sample_rate=self.sample_rate * (1 + drift / (late_s + LISTENED_S / 2)))
        return stream

    def _lag_s(self, first: _Stream, from_s: float) -> float | None:
        later = (dataclasses.replace(stream, start_s=stream.start_s - from_s) for stream in (first, self))
        return lag_s(*(onsets(itertools.islice(stream.blocks(), round(LISTENED_S / _BLOCK_S))) for stream in later))

    def _checked(self) -> Iterator[Floats]:
        size, start = round(_BLOCK_S * self.sample_rate), max(0, round(-self.start_s * self.sample_rate))
        for index, raw in enumerate(self._raw(start, size)):
            yield mic_samples(
                raw, self.channels, self.name, (start + index * size) / self.sample_rate, self.sample_rate
            )

    def _raw(self, start: int, size: int) -> Iterator[np.ndarray]:
        if isinstance(self.content, Path):
            with open_sound(self.content) as file:
                file.seek(start)
                # soundfile's own `blocks` would fill a file that ends early with stale samples.
                while len(block := file.read(size, "float32", always_2d=True)):
                    yield block
        else:
            yield from (self.content[at : at + size] for at in range(start, self.frames, size))


@dataclasses.dataclass(frozen=True)
class Recording:
    """One take: a stream for all of a layout's arrays, or one for each."""

    streams: tuple[_Stream, ...]

    def __post_init__(self) -> None:
        for stream in self.streams:
            if stream.duration_s < self.duration_s - _LENGTH_SLACK_S:
                _log.warning("%s ends at %.1f s; the other arrays go on without it.", stream.name, stream.duration_s)

    @classmethod
    def from_files(cls, layout: Layout, paths: Sequence[PathLike]) -> Recording:
        streams = []
        for path, arrays in zip(map(Path, paths), _arrays_of_each(layout, paths), strict=True):
            with open_sound(path) as file:
                channels = mic_channels(arrays, file.channels, str(path))
                streams.append(_Stream(str(path), path, file.samplerate, file.frames, channels))
        return cls((streams[0], *(stream.aligned(streams[0]) for stream in streams[1:])))

    @classmethod
    def from_samples(cls, layout: Layout, audio: np.ndarray, sample_rate: float) -> Recording:
        """`audio` is [sample, channel], with every array's channels in the layout's order."""
        require_samples(audio)
        check_sample_rate(sample_rate, "the audio")
        channels = mic_channels(layout.arrays, audio.shape[1], "the audio")
        return cls((_Stream("the audio", audio, sample_rate, len(audio), channels),))

    @property
    def names(self) -> list[str]:
        return [stream.name for stream in self.streams]

    @property
    def duration_s(self) -> float:
        return max(stream.duration_s for stream in self.streams)

    @property
    def spans_s(self) -> Floats:
        """[2, mic], when each microphone's stream starts and ends."""
        return np.transpose([(stream.start_s, stream.duration_s) for stream in self.streams for _ in stream.channels])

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
