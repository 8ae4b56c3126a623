"""Live sound from the sound cards that a layout names."""

import atexit
import collections
import contextlib
import queue
import re
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfssl.audio.clocks import STALL_S, CommonClock
from tfssl.audio.resampling import Resampler
from tfssl.conventions import SAMPLE_RATE, Floats
from tfssl.errors import InputError
from tfssl.geometry.array import Array
from tfssl.geometry.layout import Layout

PORTS = Path("/dev/snd/by-path")
_GIVE_UP_S = 5.0
_PIECE_S = 0.01


def find_device(array: Array, names: Sequence[str]) -> int:
    """The index among sound cards' names of an array's `input`: a name, a part of just one name, or a port's path."""
    wanted = array.input or ""
    if wanted.startswith("/"):
        if not (card := re.search(r"C(\d+)", Path(wanted).resolve().name)) or not Path(wanted).exists():
            raise InputError(f"array '{array.name}' has nothing plugged in at {wanted}. {_ports()}")
        wanted = f"(hw:{card[1]},"
    found = [index for index, name in enumerate(names) if name == wanted]
    found = found or [index for index, name in enumerate(names) if name and wanted.lower() in name.lower()]
    if len(found) > 1:
        raise InputError(
            f"the input '{array.input}' of array '{array.name}' fits {len(found)} devices, whose order can change at "
            f"a reboot. Give its whole name, or the path of its port. {_ports()}"
        )
    if not found:
        present = ", ".join(f"'{name}'" for name in names if name) or "none"
        raise InputError(f"array '{array.name}' has the input '{array.input}', but the inputs here are: {present}.")
    return found[0]


def _ports() -> str:
    return f"Ports in use: {', '.join(map(str, sorted(PORTS.glob('*')))) or 'none'}."


@contextlib.contextmanager
def captured(layout: Layout) -> Iterator[Iterator[Floats]]:
    """Opens every array's `input`, and yields endless blocks [sample, mic] at the working rate."""
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise InputError(f"live sound needs tfssl's 'live' extra and the PortAudio library: {error}.") from error
    names = [each["name"] if each["max_input_channels"] else "" for each in sounddevice.query_devices()]
    cards: dict[int, list[tuple[int, int, Array]]] = collections.defaultdict(list)
    for array, mics in zip(layout.arrays, layout.mic_slices, strict=True):
        picks = array.channels or range(len(array.mics))
        cards[find_device(array, names)] += zip(picks, range(mics.start, mics.stop), [array] * len(picks), strict=True)

    arrivals: queue.SimpleQueue[tuple[int, Floats, float]] = queue.SimpleQueue()
    resamplers = []
    with contextlib.ExitStack() as stack:
        for index, (card, wiring) in enumerate(cards.items()):
            channels, _, arrays = map(list, zip(*wiring, strict=True))
            if len(set(channels)) < len(channels):
                raise InputError(f"arrays '{arrays[0].name}' and '{arrays[-1].name}' use one input's same channels.")

            def deliver(samples: Floats, *_: Any, index: int = index, channels: list[int] = channels) -> None:
                arrivals.put((index, samples.take(channels, axis=1), time.monotonic()))

            width = max(max(channels) + 1, arrays[0].stream_channels or 0)
            try:
                stream = stack.enter_context(_open(sounddevice, card, width, deliver))
            except sounddevice.PortAudioError as error:
                raise InputError(f"'{names[card]}' does not open with {width} channels: {error.args[0]}.") from error
            resamplers.append(Resampler(stream.samplerate, len(channels)))
        places = [np.array([mic for _, mic, _ in wiring]) for wiring in cards.values()]
        yield _blocks(arrivals, resamplers, CommonClock([names[card] for card in cards], places, time.monotonic()))


@contextlib.contextmanager
def _open(sounddevice: Any, card: int, width: int, deliver: Any) -> Iterator[Any]:
    """A stream at the working rate if the card has it, and else at the card's own."""
    try:
        sounddevice.check_input_settings(card, width, "float32", samplerate=(rate := SAMPLE_RATE))
    except sounddevice.PortAudioError:
        rate = sounddevice.query_devices(card)["default_samplerate"]
    stream = sounddevice.InputStream(rate, round(rate * _PIECE_S), card, width, "float32", callback=deliver)
    try:
        stream.start()
        yield stream
    finally:
        # PortAudio waits for ever on a stalled card, both here and when Python exits.
        (closing := threading.Thread(target=stream.close, daemon=True)).start()
        closing.join(2 * STALL_S)
        if closing.is_alive():
            atexit.unregister(sounddevice._exit_handler)


def _blocks(
    arrivals: queue.SimpleQueue[tuple[int, Floats, float]], resamplers: list[Resampler], clock: CommonClock
) -> Iterator[Floats]:
    while clock.quiet_s(time.monotonic()) < _GIVE_UP_S or not arrivals.empty():
        with contextlib.suppress(queue.Empty):
            waiting = [arrivals.get(timeout=STALL_S)]
            for index, samples, at_s in waiting + [arrivals.get() for _ in range(arrivals.qsize())]:
                clock.add(index, resamplers[index].feed(samples), at_s)
        yield clock.take(time.monotonic())
    raise InputError(f"no device has given sound for {_GIVE_UP_S:g} s. Check their cables.")
