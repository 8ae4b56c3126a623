"""`simulate` against a loop that builds one pyroomacoustics room for each example."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyroomacoustics

from tfssl.conventions import SAMPLE_RATE
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tools.benchmark.measure import command, seconds

_EXAMPLES, _PLAIN_EXAMPLES, _RT60_S = 50_000, 60, 0.3


def against_a_plain_loop(folder: Path) -> Iterator[str]:
    rng = np.random.default_rng(0)
    plain = _PLAIN_EXAMPLES / sum(seconds(_plain_example, rng, 1 + index % 2) for index in range(_PLAIN_EXAMPLES))
    cost = command("simulate", output=folder / "records", examples=_EXAMPLES, examples_per_room=250, rt60_s=_RT60_S)
    rate = _EXAMPLES / cost.seconds
    yield f"{_EXAMPLES} examples from 200 rooms in {cost}: {rate:.0f} a second, {rate / plain:.0f} times {plain:.1f}"


def _plain_example(rng: np.random.Generator, sources: int) -> None:
    """The same room, with noise for its sounds; nothing is written."""
    size = (6.4, 6.4, 2.8)
    absorption, order = pyroomacoustics.inverse_sabine(_RT60_S, size)
    room = pyroomacoustics.ShoeBox(size, SAMPLE_RATE, materials=pyroomacoustics.Material(absorption), max_order=order)
    room.add_microphone_array(np.concatenate([a.offsets + (*a.position, 1.2) for a in DEFAULT_LAYOUT.arrays]).T)
    for _ in range(sources):
        room.add_source([*rng.uniform(0.5, 6, 2), 1.2], signal=rng.standard_normal(SAMPLE_RATE // 2))
    room.simulate(snr=30)
