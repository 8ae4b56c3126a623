"""A shoebox room's impulse responses.

pyroomacoustics finds the image sources, which are rendered exactly for the first 70 ms after the direct sound. From
there a diffuse tail of the same energy takes over. A real room is diffuse by then, and images would cost the cube of
the time.
"""

import dataclasses

import numpy as np
import pyroomacoustics
from scipy import fft

from tfssl.conventions import SAMPLE_RATE, SPEED_OF_SOUND, Floats
from tfssl.simulation.spectra import hertz

EARLY_SAMPLES = 1120
PULSE_DELAY = 40
"""Samples by which every response is late, to leave room for the ringing ahead of a band-limited pulse."""

_OVERSAMPLING = 8
_MAX_ORDER = 14
_MAX_ABSORPTION = 0.95
_TAIL_RANGE_DB = 40
_MAX_TAIL_S = 1.2
_WALLS = ("west", "east", "south", "north", "floor", "ceiling")


def shortest_rt60(size: Floats) -> float:
    """Sabine's reverberation time of a room [3] whose walls absorb nearly everything."""
    surface = 2 * (size @ np.roll(size, 1))
    return float(24 * np.log(10) * size.prod() / (SPEED_OF_SOUND * surface * _MAX_ABSORPTION))


@dataclasses.dataclass(frozen=True)
class Room:
    """A box from corner `low` to corner `high`.

    An irregular room has unlike walls, echoes a little off their mirror places, treble that dies sooner than the
    bass, and sources that face one way.
    """

    low: Floats
    high: Floats
    rt60_s: float
    irregular: bool = False

    def responses(self, rng: np.random.Generator, sources: Floats, mics: Floats, diffuse: Floats) -> Floats:
        """Responses [source, mic, sample] between points [..., 3], at 1 / distance for the direct sound.

        `diffuse` is a diffuse field [mic, sample] at those microphones, from which the tails are cut.
        """
        direct = np.linalg.norm(sources[:, None] - mics, axis=-1) * SAMPLE_RATE / SPEED_OF_SOUND + PULSE_DELAY
        early_length = int(direct.max()) + (EARLY_SAMPLES if self.rt60_s else 0)
        tail_s = min(self.rt60_s * _TAIL_RANGE_DB / 60, _MAX_TAIL_S)
        length = max(early_length + 2 * PULSE_DELAY, int(tail_s * SAMPLE_RATE))
        responses = np.zeros((len(sources), len(mics), length), np.float32)
        tail = _Tail(rng, self, diffuse, early_length, length) if self.rt60_s else None
        directivity = rng.uniform(0, 0.45) if self.irregular else 0.0
        for response, images in zip(responses, self._images(rng, sources), strict=True):
            early, final_power = _render(rng, images, mics, early_length, directivity)
            response[:, : early.shape[1]] = early
            if tail:
                response[:, early_length:] += tail.cut(rng) * final_power**0.5
        return responses

    def _images(self, rng: np.random.Generator, sources: Floats) -> list["_Images"]:
        size = self.high - self.low
        absorption = np.full(6, _MAX_ABSORPTION * shortest_rt60(size) / self.rt60_s if self.rt60_s else 1.0)
        if self.irregular and self.rt60_s:
            shares = np.exp(0.6 * rng.standard_normal(6))
            absorption *= shares / np.average(shares, weights=np.repeat(1 / size, 2))
        materials = {
            wall: pyroomacoustics.Material(min(float(value), 0.99))
            for wall, value in zip(_WALLS, absorption, strict=True)
        }
        box = pyroomacoustics.ShoeBox(size, SAMPLE_RATE, materials=materials, max_order=_MAX_ORDER * bool(self.rt60_s))
        box.add_microphone(size / 2)
        for source in sources:
            box.add_source(source - self.low)
        box.image_source_model()
        scatter_m = rng.uniform(0, 0.12) if self.irregular else 0.0
        return [
            _Images(
                places=source.images.T + self.low + scatter_m * _scatter(rng, source.orders),
                gains=source.damping[0],
                mirrorings=1 - 2 * (source.orders_xyz.T % 2),
            )
            for source in box.sources
        ]


@dataclasses.dataclass(frozen=True)
class _Images:
    """One source's images: places [image, 3], gains [image], and -1 for each axis [image, 3] that is mirrored."""

    places: Floats
    gains: Floats
    mirrorings: Floats


def _scatter(rng: np.random.Generator, orders: Floats) -> Floats:
    """A random walk [image, 3] of one unit step for each reflection."""
    return rng.standard_normal((len(orders), 3)) * np.sqrt(orders)[:, None]


def _render(
    rng: np.random.Generator, images: _Images, mics: Floats, length: int, directivity: float
) -> tuple[Floats, float]:
    """The images that arrive within `length` samples as a response [mic, sample], and its power at that moment."""
    reach = (length - PULSE_DELAY) * SPEED_OF_SOUND / SAMPLE_RATE
    near = np.linalg.norm(images.places - mics.mean(axis=0), axis=1) < reach + np.ptp(mics, axis=0).sum()
    paths = (mics[:, None] - images.places[near]).astype(np.float32)
    distances = np.sqrt(np.einsum("mij,mij->mi", paths, paths))
    gains = images.gains[near] / distances
    if directivity:
        angle = rng.uniform(0, 2 * np.pi)
        facing = (images.mirrorings[near] * [np.cos(angle), np.sin(angle), 0]).astype(np.float32)
        gains *= 1 - directivity + directivity * np.einsum("mij,ij->mi", paths, facing) / distances
    mic, image = np.nonzero(distances <= reach + 0.05)
    gains, delays = gains[mic, image], distances[mic, image] * (SAMPLE_RATE / SPEED_OF_SOUND) + PULSE_DELAY

    # Each pulse is shared between two neighbours on a fine time axis, whose spectrum is then cut to the band.
    size = fft.next_fast_len(length + PULSE_DELAY, real=True)
    fraction, whole = np.modf(delays * _OVERSAMPLING)
    slots, total = whole.astype(int) + mic * size * _OVERSAMPLING, len(mics) * size * _OVERSAMPLING
    pulses = np.bincount(np.r_[slots, slots + 1], np.r_[gains * (1 - fraction), gains * fraction], total)
    spectra = fft.rfft(pulses.astype(np.float32).reshape(len(mics), -1))[:, : size // 2 + 1]
    frequency = hertz(size)
    # The taper keeps pulses short, and the sinc undoes the sharing's loss of treble.
    taper = np.sin(np.pi / 2 * np.clip((SAMPLE_RATE / 2 - frequency) / 600, 0, 1)) ** 2
    response = fft.irfft(spectra * (taper / np.sinc(frequency / SAMPLE_RATE / _OVERSAMPLING) ** 2), size)

    span = EARLY_SAMPLES // 3
    final_power = np.sum(gains[delays > length - span] ** 2) / len(mics) / span
    return response[:, : length + PULSE_DELAY], float(final_power)


class _Tail:
    """Diffuse noise that decays at a room's rate, from sample `start` to sample `stop` of its responses."""

    def __init__(self, rng: np.random.Generator, room: Room, diffuse: Floats, start: int, stop: int) -> None:
        # The early part's final power is a mean over its last third, so it belongs to the middle of that.
        time = (np.arange(stop - start, dtype=np.float32) + EARLY_SAMPLES // 6) / SAMPLE_RATE
        decay = np.exp(-3 * np.log(10) / room.rt60_s * time).astype(np.float32)
        self._bands = [(diffuse, decay)]
        if room.irregular:
            bass = fft.irfft(fft.rfft(diffuse) / (1 + (hertz(diffuse.shape[1]) / 2500) ** 2))
            self._bands = [(bass, decay), (diffuse - bass, decay ** rng.uniform(1, 2))]

    def cut(self, rng: np.random.Generator) -> Floats:
        """A fresh tail [mic, sample]."""
        noise, decay = self._bands[0]
        start = rng.integers(noise.shape[1] - len(decay))
        return np.sum([noise[:, start : start + len(decay)] * decay for noise, decay in self._bands], axis=0)
