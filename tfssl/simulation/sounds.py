"""What the sources play: the user's sound files, or the synthesiser's."""

import functools
from pathlib import Path

import numpy as np
import soxr
from scipy import signal

from tfssl.audio.sound_file import open_sound, sound_files
from tfssl.conventions import SAMPLE_RATE, WINDOW_SAMPLES, Floats
from tfssl.errors import InputError
from tfssl.simulation.synthesiser import synthesise

# Small arrays hear little direction in the bass, so a sound's level is measured above it.
_ABOVE_BASS = signal.butter(2, 250, "highpass", fs=SAMPLE_RATE, output="sos")
_AUDIBLE_SHARE = 0.3
_STEP = 64
_ATTEMPTS = 50
_listed = functools.cache(sound_files)


def draw_sound(rng: np.random.Generator, folder: str, length: int) -> Floats:
    """`length` samples of a random file in `folder`, padded if it is short; of the synthesiser, with no folder."""
    if not folder:
        return synthesise(rng, length)
    paths = _listed(Path(folder).resolve())
    for _ in range(_ATTEMPTS):
        with open_sound(paths[rng.integers(len(paths))]) as file:
            frames = length * file.samplerate // SAMPLE_RATE
            file.seek(rng.integers(max(1, file.frames - frames)))
            mono = file.read(frames, "float32", always_2d=True).mean(axis=1)
            sound = soxr.resample(mono, file.samplerate, SAMPLE_RATE)[:length]
        if np.isfinite(sound).all() and np.ptp(sound) > 1e-4:
            return np.pad(sound, (length - len(sound), 0))
    raise InputError(f"the sounds in {folder} are silent. Give a folder of speech, music or other sounds.")


def audible_levels(sound: Floats) -> tuple[Floats, Floats]:
    """The starts of the windows in which a sound can be heard, and its level in each."""
    energy = np.r_[0, np.cumsum(signal.sosfilt(_ABOVE_BASS, sound) ** 2)]
    starts = np.arange(0, len(sound) - WINDOW_SAMPLES + 1, _STEP)
    # The last fifth of a window may not reach a far array in time.
    heard = WINDOW_SAMPLES * 4 // 5
    levels = np.sqrt(np.maximum(energy[starts + heard] - energy[starts], 0) / heard)
    audible = levels > _AUDIBLE_SHARE * np.sqrt(np.mean(levels**2))
    return starts[audible], levels[audible]


class Playlist:
    """A few sounds, from which one room's examples take their excerpts."""

    def __init__(self, rng: np.random.Generator, folder: str, count: int, lead_in: int) -> None:
        """`lead_in` samples play ahead of each window, so that the room is already ringing."""
        self._lead_in = lead_in
        length = 24_576 if lead_in <= 12_000 else 49_152
        self._sounds = [draw_sound(rng, folder, length) for _ in range(count)]
        self._windows = [audible_levels(sound[lead_in:]) for sound in self._sounds]
        self._audible = [index for index, (starts, _) in enumerate(self._windows) if len(starts)]

    def excerpts(self, rng: np.random.Generator, count: int) -> Floats:
        """[count, lead_in + window] from different sounds where there are enough, each at level 1 in its window."""
        excerpts = np.empty((count, self._lead_in + WINDOW_SAMPLES), np.float32)
        for excerpt, index in zip(excerpts, np.resize(rng.permutation(self._audible), count), strict=True):
            starts, levels = self._windows[index]
            choice = rng.integers(len(starts))
            excerpt[:] = self._sounds[index][starts[choice] :][: len(excerpt)] / np.float32(levels[choice])
        return excerpts
