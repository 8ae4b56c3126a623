"""The room page: one HTML document with no outside assets."""

import base64
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from tfssl.conventions import SAMPLE_RATE, Floats
from tfssl.geometry.layout import Layout

_TEMPLATE = Path(__file__).with_name("room.html")
_MOST_CELLS = 4000


def moment_json(time_s: float, marks: Sequence[Sequence[Any]], heatmap: Floats) -> str:
    """A moment as the page reads it. A large map is shrunk by maxima, so that no peak is lost."""
    heatmap = np.atleast_2d(heatmap)
    step = int(np.ceil(np.sqrt(heatmap.size / _MOST_CELLS)))
    for axis, size in enumerate(heatmap.shape):
        heatmap = np.maximum.reduceat(heatmap, np.linspace(0, size, -(-size // step), endpoint=False, dtype=int), axis)
    heat = base64.b64encode(np.rint(np.clip(heatmap, 0, 1) * 255).astype(np.uint8).tobytes()).decode()
    return json.dumps({"time": time_s, "marks": marks, "columns": heatmap.shape[1], "heat": heat})


def document(layout: Layout, title: str, moments: Iterable[str] = (), mp3: bytes = b"") -> Iterator[str]:
    """The page, in pieces. Without sound it is the live page, which asks its server for moments."""
    head, tail = _TEMPLATE.read_text(encoding="utf-8").split("<!-- data -->")
    room = {
        "title": title,
        "area": layout.area and [layout.area.x, layout.area.y],
        "arrays": [{"name": each.name, "centre": each.centre.tolist(), "yaw": each.yaw} for each in layout.arrays],
    }
    # With no "<" in it, nothing that a user has named can end the script element.
    text = json.dumps(room).replace("<", "\\u003c")
    yield f'{head}<script id="room" type="application/json">{text}</script>\n<script id="moments" type="text/plain">'
    yield from moments
    yield f'</script>\n<script id="sound" type="text/plain">{base64.b64encode(mp3).decode()}</script>{tail}'


def write_replay(path: Path, layout: Layout, title: str, moments: Iterable[str], sound: Floats) -> None:
    mp3, gain = io.BytesIO(), 0.8 / max(float(sound.max()), -float(sound.min()), 1e-9)
    with soundfile.SoundFile(mp3, "w", SAMPLE_RATE, 1, format="MP3") as file:
        for start in range(0, len(sound), SAMPLE_RATE):
            file.write(sound[start : start + SAMPLE_RATE] * gain)
    with path.open("w", encoding="utf-8") as html:
        html.writelines(document(layout, title, moments, mp3.getvalue()))
