"""How real devices differ from their layout file."""

import dataclasses

import numpy as np

from tfssl.conventions import SAMPLE_RATE, SPEED_OF_SOUND, Complexes, Floats
from tfssl.geometry.array import turn
from tfssl.geometry.layout import Layout
from tfssl.simulation.settings import Scenes
from tfssl.simulation.spectra import hertz

DEFAULT_HEIGHT_M = 1.2
MAX_LAG_SAMPLES = 480
_KNOTS_HZ = np.linspace(0, SAMPLE_RATE / 2, 9)


@dataclasses.dataclass(frozen=True)
class Devices:
    """A layout's microphones as they really are.

    Attributes:
        mics: True places [mic, 3] in the room.
        log_errors: Each microphone's log gain + i phase [mic, knot], at evenly spaced frequencies.
        band_hz: The band that the devices record.
        unsynchronised: Whether each array has its own lag and gain.
    """

    mics: Floats
    log_errors: Complexes
    band_hz: tuple[float, float]
    unsynchronised: bool

    def errors(self, length: int) -> Complexes:
        """Each microphone's frequency response [mic, frequency] over an FFT of `length` samples."""
        return np.exp([np.interp(hertz(length), _KNOTS_HZ, knots) for knots in self.log_errors]).astype(np.complex64)

    def band(self, length: int) -> Floats | None:
        """The gains [frequency] of the recorded band over an FFT of `length` samples; None for the full band."""
        low, high = self.band_hz
        if high == SAMPLE_RATE / 2:
            return None
        frequency = np.maximum(hertz(length), 1)
        return np.clip((high - frequency) / 300, 1e-4, 1) / np.sqrt(1 + (low / frequency) ** 4)


def draw_devices(rng: np.random.Generator, scenes: Scenes, layout: Layout) -> Devices:
    faulty = rng.random() < scenes.faulty_share
    sizes = (scenes.gain_error_db, scenes.phase_error_deg, scenes.yaw_error_deg, scenes.position_error_m)
    gain_db, phase_deg, yaw_deg, position_m, spacing = (faulty * s.draw(rng) for s in (*sizes, scenes.spacing_error))
    mics = [
        turn(array.offsets * np.exp(spacing * rng.standard_normal()), np.radians(yaw_deg) * rng.standard_normal())
        + (*array.position, DEFAULT_HEIGHT_M if array.height is None else array.height)
        + position_m * rng.standard_normal(3) * (1, 1, 0)
        for array in layout.arrays
    ]
    gains, phases = rng.standard_normal((2, layout.mic_count, len(_KNOTS_HZ)))
    gains *= gain_db
    phases[:, 0] = 0  # A real filter has no phase at 0 Hz.
    if rng.random() < scenes.deaf_share and (spare := [m for m in layout.mic_slices if m.stop - m.start > 3]):
        array = spare[rng.integers(len(spare))]
        gains[rng.integers(array.start, array.stop)] = -120
    limited = rng.random() < scenes.band_limited_share
    return Devices(
        mics=np.concatenate(mics),
        log_errors=gains * np.log(10) / 20 + 1j * phases * np.radians(phase_deg),
        band_hz=(rng.uniform(20, 400), rng.uniform(3400, 7000)) if limited else (0.0, SAMPLE_RATE / 2),
        unsynchronised=rng.random() < scenes.unsynchronised_share,
    )


def shadows(layout: Layout, devices: Devices, places: Floats, depth_db: float, length: int) -> Complexes:
    """Responses [place, mic, frequency] that dull and delay sound on its way around each device's body."""
    responses, frequency = [], hertz(length)
    for mics in (devices.mics[each] for each in layout.mic_slices):
        outward, toward = mics - mics.mean(axis=0), places - mics.mean(axis=0)
        radius = np.linalg.norm(outward, axis=1).max()
        behind = np.maximum(-toward @ outward.T / np.linalg.norm(toward, axis=1, keepdims=True) / radius, 0)[..., None]
        # Around a sphere, the path to the far pole is longer than the straight one by (pi / 2 - 1) radii.
        detour_s = (np.pi / 2 - 1) * radius * behind**3 / SPEED_OF_SOUND
        loss_db = depth_db * behind * frequency / (frequency + 2000)
        responses.append(10 ** (-loss_db / 20) * np.exp(-2j * np.pi * frequency * detour_s))
    return np.concatenate(responses, axis=1).astype(np.complex64)
