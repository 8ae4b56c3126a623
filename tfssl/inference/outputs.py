"""Where `localize` puts its results. Each output is a context that yields a function of a block and its moments."""

import contextlib
import csv
import functools
import json
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import soundfile

from tfssl import files
from tfssl.audio.channels import as_streams
from tfssl.conventions import SAMPLE_RATE, Floats
from tfssl.display import page
from tfssl.geometry.layout import Layout
from tfssl.inference.detections import Position
from tfssl.inference.streaming import Moment

type Output = Callable[[Floats, list[Moment]], None]

# Commands of libsndfile that soundfile does not wrap.
_RF64_AUTO_DOWNGRADE, _UPDATE_HEADER_AUTO = 0x1210, 0x1061
_log = logging.getLogger(__name__)


def rows(stream: TextIO, names: list[str], *, as_json: bool, ignored: tuple[type[OSError], ...] = ()) -> Output:
    """CSV or JSON lines, flushed as they come."""
    table = csv.writer(stream, lineterminator="\n")

    def write(lines: Iterable[list[Any]]) -> None:
        with contextlib.suppress(*ignored):
            if as_json:
                stream.writelines(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in lines)
            else:
                table.writerows(lines)
            stream.flush()

    write([] if as_json else [names])
    return lambda _, moments: write([getattr(found, name) for name in names] for m in moments for found in m.found)


@contextlib.contextmanager
def recording(path: Path, layout: Layout) -> Iterator[Output]:
    """The microphones as one aligned file. It is a WAV, or RF64 past 4 GB, and stays readable after a crash."""
    checked = functools.partial(files.failed_writes, path, soundfile.LibsndfileError)
    with checked(), soundfile.SoundFile(path, "w", SAMPLE_RATE, layout.mic_count, "FLOAT", format="RF64") as file:
        for switch in (_RF64_AUTO_DOWNGRADE, _UPDATE_HEADER_AUTO):
            soundfile._snd.sf_command(file._file, switch, soundfile._ffi.NULL, 1)

        def write(block: Floats, _: list[Moment]) -> None:
            with checked():
                file.write(as_streams(block, layout))

        yield write


@contextlib.contextmanager
def figure(path: Path, layout: Layout) -> Iterator[Output]:
    from tfssl.display.takes import draw_take

    marks: list[tuple[Any, ...]] = []
    yield lambda _, moments: marks.extend((moment.time_s, *mark) for moment in moments for mark in _marks(moment))
    with files.atomic(path) as scratch:
        draw_take(layout, np.array(marks, np.float64).reshape(-1, 6)).savefig(scratch, dpi=130)


@contextlib.contextmanager
def replay_page(path: Path, layout: Layout, title: str) -> Iterator[Output]:
    """One HTML file that holds every moment and the first microphone's sound, which wait on disk until the end."""
    with tempfile.TemporaryFile() as sound, tempfile.TemporaryFile("w+") as lines:

        def keep(block: Floats, moments: list[Moment]) -> None:
            sound.write(block[:, 0].astype(np.float32).tobytes())
            lines.writelines(_line(moment) + "\n" for moment in moments)

        yield keep
        lines.seek(0)
        sound.flush()
        with files.atomic(path) as scratch:
            samples = np.memmap(sound, np.float32, "r") if sound.tell() else np.zeros(1, np.float32)
            page.write_replay(scratch, layout, title, lines, samples)


@contextlib.contextmanager
def live_page(port: int, layout: Layout, title: str) -> Iterator[Output]:
    from tfssl.display.server import serve

    with serve(port, "".join(page.document(layout, title))) as server:
        _log.info("The room is at http://127.0.0.1:%d/", server.server_port)
        yield lambda _, moments: server.publish([_line(moment) for moment in moments])


def _line(moment: Moment) -> str:
    return page.moment_json(moment.time_s, _marks(moment), moment.heatmap)


def _marks(moment: Moment) -> list[tuple[Any, ...]]:
    """Each source as (x or azimuth, y, confidence, uncertainty, track)."""
    return [
        (each.x, each.y, each.confidence, each.uncertainty_m, each.track)
        if isinstance(each, Position)
        else (each.azimuth_deg, None, each.confidence, each.uncertainty_deg, each.track)
        for each in moment.found
    ]
