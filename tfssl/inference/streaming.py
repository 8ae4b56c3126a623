"""From a flow of samples to results, window by window. Files, chunks and sound cards all come this way."""

import dataclasses
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tfssl.audio.channels import mic_channels, mic_samples, require_samples
from tfssl.audio.health import mic_names
from tfssl.audio.resampling import Resampler
from tfssl.audio.sound_file import check_sample_rate
from tfssl.audio.windows import WindowCutter
from tfssl.conventions import SAMPLE_RATE, Floats
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.detections import Detection, detection
from tfssl.models.detector import Detector, Survey
from tfssl.scoring.peaks import Peaks

_DEAF_WINDOWS = 6
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Moment:
    """One window's sources, and its heatmap as `Detector.look` describes it."""

    time_s: float
    found: list[Detection]
    heatmap: Floats


class Listener:
    """Takes blocks [sample, mic] at the working rate, of any sizes, and gives the moments that each completes."""

    def __init__(
        self, detector: Detector, hop: int, threshold: float, *, track: bool, spans_s: Floats | None = None
    ) -> None:
        """`spans_s` [2, mic] is when each microphone's file starts and ends; outside that, silence is no fault."""
        self._spans_s = np.array([[0], [np.inf]]) if spans_s is None else spans_s
        self._detector, self._threshold = detector, max(threshold, 1e-12)
        self._cutter, self._tracker = WindowCutter(hop, detector.window_samples), None
        self._deaf_runs = np.zeros(detector.layout.mic_count, int)
        self._named: set[int] = set()
        if track:
            from tfssl.inference.tracking import Tracker

            self._tracker = Tracker(detector.layout, hop / SAMPLE_RATE)

    def hear(self, block: Floats) -> list[Moment]:
        return self._finish(*self._begin(block))

    def hear_stored(self, blocks: Iterable[Floats]) -> Iterator[tuple[Floats, list[Moment]]]:
        """Each block with its moments. It reads one block ahead, so that the detector's threads never wait."""
        begun = ((block, self._begin(block)) for block in blocks)
        waiting = next(begun, None)
        while waiting:
            (block, survey), waiting = waiting, next(begun, None)
            yield block, self._finish(*survey)

    def _begin(self, block: Floats) -> tuple[Floats, Iterable[Survey]]:
        times_s, windows = self._cutter.cut(block)
        return times_s, self._detector.begin_survey(windows) if len(times_s) else ()

    def _finish(self, times_s: Floats, parts: Iterable[Survey]) -> list[Moment]:
        if not len(times_s):
            return []
        peaks, maps, deaf = Survey.joined(parts)
        start_s, end_s = self._spans_s
        self._name_deaf(times_s, deaf & (start_s <= times_s[:, None]) & (times_s[:, None] <= end_s))
        moments = []
        for time_s, heatmap, rows in zip(times_s.tolist(), maps, self._rows(peaks), strict=True):
            found = [detection(time_s, *row, line_angle=self._detector.line_angle) for row in rows]
            moments.append(Moment(round(time_s, 4), found, heatmap))
        return moments

    def _rows(self, peaks: Peaks) -> Iterable[Sequence[tuple[Any, ...]]]:
        """Each window's sources as place, confidence, uncertainty and track."""
        if self._tracker:
            return map(self._tracker.update, peaks.places, peaks.confidence, peaks.uncertainty, strict=True)
        windows = zip(peaks.places.tolist(), peaks.confidence.tolist(), peaks.uncertainty.tolist(), strict=True)
        return ([(*row, None) for row in zip(*each, strict=True) if row[1] >= self._threshold] for each in windows)

    def _name_deaf(self, times_s: Floats, deaf: np.ndarray) -> None:
        for time_s, now in zip(times_s, deaf, strict=True) if deaf.any() or self._deaf_runs.any() else ():
            self._deaf_runs = np.maximum(self._deaf_runs + 2 * now - 1, 0)
            for mic in set(np.flatnonzero(self._deaf_runs >= _DEAF_WINDOWS).tolist()) - self._named:
                self._named.add(mic)
                name = mic_names(self._detector.layout)[mic]
                _log.warning("By %.1f s, %s is dead or gives only noise, and is left out.", time_s, name)


class Stream:
    """Sources from chunks of audio as they come. `Localizer.stream` makes one."""

    def __init__(self, listener: Listener, layout: Layout, sample_rate: float) -> None:
        check_sample_rate(sample_rate, "the stream")
        self._listener, self._layout, self._sample_rate = listener, layout, sample_rate
        self._resampler: Resampler | None = Resampler(sample_rate, self._layout.mic_count)
        self._samples = 0

    def feed(self, chunk: np.ndarray) -> list[Detection]:
        """Takes the next samples [sample, channel], any number of them; gives the sources in windows now complete."""
        if not self._resampler:
            raise InputError("the stream is closed. Make another with Localizer.stream.")
        require_samples(chunk := np.asarray(chunk))
        channels = mic_channels(self._layout.arrays, chunk.shape[1], "the chunk")
        block = mic_samples(chunk, channels, "the stream", self._samples / self._sample_rate, self._sample_rate)
        self._samples += len(block)
        return self._found(self._resampler.feed(block))

    def close(self) -> list[Detection]:
        """Ends the stream, and gives the sources in any window that was waiting for the resampler."""
        resampler, self._resampler = self._resampler, None
        return self._found(resampler.finish()) if resampler else []

    def _found(self, block: Floats) -> list[Detection]:
        return [found for moment in self._listener.hear(block) for found in moment.found]
