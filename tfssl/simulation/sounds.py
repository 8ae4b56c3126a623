"""What the sources play: the user's sound files, or the synthesiser's."""

import functools
import itertools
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
_PAUSE_SHARE = 0.05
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


def window_levels(sound: Floats, starts: np.ndarray, size: int) -> Floats:
    """A clean sound's level above the bass in each window."""
    energy = np.r_[0, np.cumsum(signal.sosfilt(_ABOVE_BASS, sound) ** 2)]
    return np.sqrt(np.maximum(energy[starts + size] - energy[starts], 0) / size)


def voice_activity(levels: Floats) -> np.ndarray:
    """Which of a clean sound's windows, given their levels, are no pause."""
    return levels > _PAUSE_SHARE * _typical(levels)


def _typical(levels: Floats) -> float:
    return float(np.sqrt(np.mean(levels**2)))


class Playlist:
    """A few sounds, from which one room's examples take their excerpts."""

    def __init__(self, rng: np.random.Generator, folder: str, count: int, lead_in: int) -> None:
        """`lead_in` samples play ahead of each window, so that the room is already ringing."""
        self._lead_in = lead_in
        length = 24_576 if lead_in <= 12_000 else 49_152
        self._sounds = [draw_sound(rng, folder, length) for _ in range(count)]
        starts = np.arange(0, length - lead_in - WINDOW_SAMPLES + 1, _STEP)
        self._windows = []
        self._pauses: list[tuple[Floats, int, float]] = []
        for sound in self._sounds:
            # The last fifth of a window may not reach a far array in time.
            levels = window_levels(sound[lead_in:], starts, WINDOW_SAMPLES * 4 // 5)
            audible = levels > _AUDIBLE_SHARE * _typical(levels)
            self._windows.append((starts[audible], levels[audible]))
            paused = ~voice_activity(levels) & (levels > 0)
            self._pauses += zip(itertools.repeat(sound), starts[paused], levels[paused] / _typical(levels))
        self._audible = [index for index, (starts, _) in enumerate(self._windows) if len(starts)]

    def excerpts(self, rng: np.random.Generator, count: int) -> Floats:
        """[count, lead_in + window] from different sounds where there are enough, each at level 1 in its window."""
        excerpts = np.empty((count, self._lead_in + WINDOW_SAMPLES), np.float32)
        for excerpt, index in zip(excerpts, np.resize(rng.permutation(self._audible), count), strict=True):
            starts, levels = self._windows[index]
            choice = rng.integers(len(starts))
            excerpt[:] = self._sounds[index][starts[choice] :][: len(excerpt)] / np.float32(levels[choice])
        return excerpts

    def pause(self, rng: np.random.Generator) -> tuple[Floats, float]:
        """An excerpt [1, lead_in + window] that ends in a pause, and that pause's share of its sound's level."""
        if not self._pauses:
            return np.zeros((1, self._lead_in + WINDOW_SAMPLES), np.float32), 1.0
        sound, start, share = self._pauses[rng.integers(len(self._pauses))]
        return sound[None, start : start + self._lead_in + WINDOW_SAMPLES], share
