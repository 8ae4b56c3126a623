"""`Localizer` against pyroomacoustics, on large layouts, and as a stream."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyroomacoustics
import soxr

from tfssl import Layout, Localizer
from tfssl.conventions import SAMPLE_RATE, WINDOW_SAMPLES, Floats
from tfssl.geometry.area import Area
from tfssl.geometry.array import Array, as_points
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.simulation.settings import Scenes
from tfssl.simulation.stage import simulate_room
from tools.benchmark.measure import seconds

_ROOM = DEFAULT_LAYOUT
_RING = as_points(0.1 * np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.arange(32) * np.pi / 16]))
_MANY = [
    dataclasses.replace(_ROOM.arrays[0], name=str(at), position=(1.5 * (at // 4), 1.5 * (at % 4))) for at in range(16)
]
LARGE_LAYOUTS = {
    "16 arrays": Layout(tuple(_MANY), _ROOM.area),
    "32 microphones": Layout((Array("ring", _RING),)),
    "a 30 x 20 m hall": Layout(_ROOM.arrays, Area((0, 30), (0, 20))),
}


def sound_at(layout: Layout, windows: int) -> Floats:
    """[sample, mic]"""
    return np.concatenate(simulate_room(Scenes(), layout, (11,), windows).audio, axis=1).T.copy()


def against_pyroomacoustics(_: Path) -> Iterator[str]:
    audio = sound_at(_ROOM, 375)
    theirs = {name: _pyroomacoustics_ms(name, audio) for name in ("NormMUSIC", "SRP")}
    yield f"the first Localizer, with TensorFlow, is ready in {seconds(Localizer, _ROOM):.1f} s"
    for model, rival in (("shipped", "NormMUSIC"), ("music", "NormMUSIC"), ("srp", "SRP")):
        ours = _window_ms(Localizer(_ROOM, model), audio)
        yield f"{model}, a minute at two arrays: {ours:.2f} ms a window, {theirs[rival] / ours:.0f} times {rival}"
    yield f"one window a call: {_window_ms(Localizer(_ROOM), audio[:WINDOW_SAMPLES]):.2f} ms"
    yield f"tracks: {_window_ms(Localizer(_ROOM, track=True), audio):.2f} ms a window"
    yield f"48 kHz: {_window_ms(Localizer(_ROOM), soxr.resample(audio, SAMPLE_RATE, 48_000), 48_000):.2f} ms a window"
    for name, layout in LARGE_LAYOUTS.items():
        audio = sound_at(layout, 60)
        ready = seconds(lambda at, sound: Localizer(at).localize(sound, SAMPLE_RATE), layout, audio[:WINDOW_SAMPLES])
        yield f"{name}: first answer in {ready:.2f} s, then {_window_ms(Localizer(layout), audio):.2f} ms a window"


def growth(folder: Path) -> Iterator[str]:
    """The cost of a window as the sound, the arrays and the area grow; and the calls that nothing else times."""
    audio, localizer = sound_at(_ROOM, 375), Localizer(_ROOM)
    times = [_window_ms(localizer, sound) for sound in (audio[: len(audio) // 10], audio, np.tile(audio, (10, 1)))]
    yield "6 s, 1 min and 10 min: {:.2f}, {:.2f} and {:.2f} ms a window".format(*times)
    layouts = [Layout(tuple(_MANY[:count]), _ROOM.area) for count in (2, 4, 16)]
    times = [_window_ms(Localizer(layout), sound_at(layout, 60)) for layout in layouts]
    yield "2, 4 and 16 arrays: {:.2f}, {:.2f} and {:.2f} ms a window".format(*times)
    layouts = [Layout(_ROOM.arrays, Area((0, side), (0, side))) for side in (10, 30, 100)]
    times = [_window_ms(Localizer(layout), audio[: 60 * WINDOW_SAMPLES]) for layout in layouts]
    yield "sides of 10, 30 and 100 m: {:.2f}, {:.2f} and {:.2f} ms a window".format(*times)
    LARGE_LAYOUTS["16 arrays"].save(folder / "room.toml")
    yield f"Layout.load, 16 arrays: {1e3 * seconds(Layout.load, folder / 'room.toml'):.1f} ms"
    yield f"iterate's first source of a minute: {seconds(next, localizer.iterate(audio, SAMPLE_RATE)):.2f} s"


def latency(_: Path) -> Iterator[str]:
    audio, stream = sound_at(_ROOM, 500), Localizer(_ROOM, track=True).stream(SAMPLE_RATE)
    last_chunks = [seconds(stream.feed, chunk) for chunk in np.split(audio, 500 * 16)][15::16]
    median, worst = 1e3 * np.quantile(last_chunks, [0.5, 0.99])
    yield f"tracks follow a window's last 10 ms chunk after {median:.1f} ms; {worst:.1f} ms at the 99th percentile"


def _window_ms(localizer: Localizer, audio: Floats, rate: int = SAMPLE_RATE) -> float:
    windows = len(audio) / rate * SAMPLE_RATE / WINDOW_SAMPLES
    return float(1e3 * np.median([seconds(localizer.localize, audio, rate) for _ in range(5)]) / windows)


def _pyroomacoustics_ms(name: str, audio: Floats) -> float:
    """Each array's spectrum over 360 azimuths, from a 512-point STFT between 300 and 7000 Hz."""
    make = pyroomacoustics.doa.algorithms[name]
    estimators = [make(array.offsets[:, :2].T, SAMPLE_RATE, 512, num_src=2, n_grid=360) for array in _ROOM.arrays]

    def locate(window: Floats) -> None:
        for estimator, mics in zip(estimators, _ROOM.mic_slices, strict=True):
            estimator.locate_sources(
                pyroomacoustics.transform.stft.analysis(window[:, mics], 512, 256).T, freq_range=[300, 7000]
            )

    return float(1e3 * np.median([seconds(locate, window) for window in np.split(audio[: 30 * WINDOW_SAMPLES], 30)]))
