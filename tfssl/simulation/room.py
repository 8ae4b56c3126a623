"""A shoebox room's impulse responses.

pyroomacoustics finds the image sources, which are rendered exactly for the first 70 ms after the direct sound. From
there a diffuse tail of the same energy takes over. A real room is diffuse by then, and images would cost the cube of
the time.
"""

import dataclasses

import numpy as np
import pyroomacoustics
from scipy import fft

from tfssl.conventions import SAMPLE_RATE, SPEED_OF_SOUND, Complexes, Floats
from tfssl.simulation.spectra import hertz

EARLY_SAMPLES = 1120
PULSE_DELAY = 40
"""Samples by which every response is late, to leave room for the ringing ahead of a band-limited pulse."""

_OVERSAMPLING = 8
_MAX_ORDER = 14
_MAX_ABSORPTION = 0.95
_TAIL_RANGE_DB = 40
_MAX_TAIL_S = 1.2
_CROSSOVER_HZ = 2500
_WALLS = ("west", "east", "south", "north", "floor", "ceiling")


def shortest_rt60(size: Floats) -> float:
    """Sabine's reverberation time of a room [3] whose walls absorb nearly everything."""
    surface = 2 * (size @ np.roll(size, 1))
    return float(24 * np.log(10) * size.prod() / (SPEED_OF_SOUND * surface * _MAX_ABSORPTION))


@dataclasses.dataclass(frozen=True)
class Treble:
    """How the treble differs from the bass: mouths and loudspeakers beam it, and walls take more of it.

    Attributes:
        crossover_hz: Where the one gives way to the other.
        behind_db: How much weaker it is behind a source than ahead.
        bounce_db: What each reflection takes from it, beyond what it takes from the bass.
    """

    crossover_hz: float
    behind_db: float
    bounce_db: float

    def gains(self, ahead: Floats, bounces: Floats) -> Floats:
        """For paths that leave a source at these cosines from straight ahead."""
        return 10 ** ((self.behind_db * (ahead - 1) / 2 - self.bounce_db * bounces) / 20)


@dataclasses.dataclass(frozen=True)
class Room:
    """A box from corner `low` to corner `high`.

    An irregular room has unlike walls, echoes a little off their mirror places, treble that dies sooner than the
    bass, and sources that face one way. With `treble`, half of the sources face a microphone, as people who speak to
    a device do.
    """

    low: Floats
    high: Floats
    rt60_s: float
    irregular: bool = False
    treble: Treble | None = None

    @property
    def crossover_hz(self) -> float:
        return self.treble.crossover_hz if self.treble else _CROSSOVER_HZ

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
            early, final_powers = self._render(rng, images, mics, early_length, directivity)
            response[:, : early.shape[1]] = early
            if tail:
                response[:, early_length:] += tail.cut(rng, final_powers)
        return responses

    def _images(self, rng: np.random.Generator, sources: Floats) -> list[_Images]:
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
                bounces=source.orders,
                mirrorings=1 - 2 * (source.orders_xyz.T % 2),
            )
            for source in box.sources
        ]

    def _render(
        self, rng: np.random.Generator, images: _Images, mics: Floats, length: int, directivity: float
    ) -> tuple[Floats, Floats]:
        """The images that arrive within `length` samples as a response [mic, sample], and each band's power by then."""
        reach = (length - PULSE_DELAY) * SPEED_OF_SOUND / SAMPLE_RATE
        near = np.linalg.norm(images.places - mics.mean(axis=0), axis=1) < reach + np.ptp(mics, axis=0).sum()
        paths = (mics[:, None] - images.places[near]).astype(np.float32)
        distances = np.sqrt(np.einsum("mij,mij->mi", paths, paths))
        gains = (images.gains[near] / distances)[None]
        if directivity or self.treble:
            angle = rng.uniform(0, 2 * np.pi)
            if self.treble and rng.random() < 0.5:
                x, y, _ = rng.choice(mics) - images.places[images.bounces.argmin()]
                angle = np.arctan2(y, x) + rng.normal(0, 0.3)
            facing = (images.mirrorings[near] * [np.cos(angle), np.sin(angle), 0]).astype(np.float32)
            ahead = np.einsum("mij,ij->mi", paths, facing) / distances
            bass = gains[0] * (1 - directivity + directivity * ahead)
            treble = [gains[0] * self.treble.gains(ahead, images.bounces[near])] if self.treble else []
            gains = np.stack([bass, *treble])
        mic, image = np.nonzero(distances <= reach + 0.05)
        gains, delays = gains[:, mic, image], distances[mic, image] * (SAMPLE_RATE / SPEED_OF_SOUND) + PULSE_DELAY

        size = fft.next_fast_len(length + PULSE_DELAY, real=True)
        spectra, *treble = (_pulse_spectra(band, delays, mic, (len(mics), size)) for band in gains)
        if treble:
            spectra += (treble[0] - spectra) * (1 - _bass_share(size, self.crossover_hz))
        span = EARLY_SAMPLES // 3
        final_powers = np.sum(gains[:, delays > length - span] ** 2, axis=1) / len(mics) / span
        return fft.irfft(spectra, size)[:, : length + PULSE_DELAY], final_powers


@dataclasses.dataclass(frozen=True)
class _Images:
    """One source's images: places [image, 3], gains and bounces [image], and -1 for each mirrored axis [image, 3]."""

    places: Floats
    gains: Floats
    bounces: Floats
    mirrorings: Floats


def _scatter(rng: np.random.Generator, orders: Floats) -> Floats:
    """A random walk [image, 3] of one unit step for each reflection."""
    return rng.standard_normal((len(orders), 3)) * np.sqrt(orders)[:, None]


def _pulse_spectra(gains: Floats, delays: Floats, mic: np.ndarray, shape: tuple[int, int]) -> Complexes:
    """The spectra [mic, frequency] of responses of a `shape` that hold these pulses; delays are in samples."""
    # Each pulse is shared between two neighbours on a fine time axis, whose spectrum is then cut to the band.
    mics, size = shape
    fraction, whole = np.modf(delays * _OVERSAMPLING)
    slots, total = whole.astype(int) + mic * size * _OVERSAMPLING, mics * size * _OVERSAMPLING
    pulses = np.bincount(np.r_[slots, slots + 1], np.r_[gains * (1 - fraction), gains * fraction], total)
    spectra = fft.rfft(pulses.astype(np.float32).reshape(mics, -1))[:, : size // 2 + 1]
    frequency = hertz(size)
    # The taper keeps pulses short, and the sinc undoes the sharing's loss of treble.
    taper = np.sin(np.pi / 2 * np.clip((SAMPLE_RATE / 2 - frequency) / 600, 0, 1)) ** 2
    return spectra * (taper / np.sinc(frequency / SAMPLE_RATE / _OVERSAMPLING) ** 2)


def _bass_share(length: int, crossover_hz: float) -> Floats:
    return 1 / (1 + (hertz(length) / crossover_hz) ** 2)


class _Tail:
    """Diffuse noise that decays at a room's rate, from sample `start` to sample `stop` of its responses."""

    def __init__(self, rng: np.random.Generator, room: Room, diffuse: Floats, start: int, stop: int) -> None:
        # The early part's final power is a mean over its last third, so it belongs to the middle of that.
        time = (np.arange(stop - start, dtype=np.float32) + EARLY_SAMPLES // 6) / SAMPLE_RATE
        decay = np.exp(-3 * np.log(10) / room.rt60_s * time).astype(np.float32)
        self._bands = [(diffuse, decay)]
        if room.irregular or room.treble:
            bass = fft.irfft(fft.rfft(diffuse) * _bass_share(diffuse.shape[1], room.crossover_hz))
            self._bands = [(bass, decay), (diffuse - bass, decay ** rng.uniform(1, 2))]

    def cut(self, rng: np.random.Generator, powers: Floats) -> Floats:
        """A fresh tail [mic, sample] that starts at one power for all bands, or at one for each."""
        noise, decay = self._bands[0]
        start = rng.integers(noise.shape[1] - len(decay))
        bands = zip(self._bands, np.resize(powers**0.5, len(self._bands)).tolist(), strict=True)
        return np.sum([noise[:, start : start + len(decay)] * (decay * level) for (noise, decay), level in bands], 0)
