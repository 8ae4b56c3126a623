"""Continuous takes of talkers who walk, stand and pause."""

import dataclasses

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from tfssl.conventions import WINDOW_S, WINDOW_SAMPLES, Floats
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.simulation.acoustics import simulated_acoustics
from tfssl.simulation.noise import Background
from tfssl.simulation.settings import Scenes
from tfssl.simulation.sounds import draw_sound
from tfssl.simulation.spectra import unit_level
from tfssl.simulation.synthesiser import speech

_TALK_S = (1.5, 6.0)
_PAUSE_S = (0.4, 2.5)
_STAND_S = (0.0, 4.0)
_BODY_M = 0.6
_SPEED_M_PER_S = (0.4, 1.1)
_ONLY_FOR_EXAMPLES = ("fan_db", "shadow_db", "band_limited_share", "quiet_share", "unsynchronised_share", "pause_share")


@dataclasses.dataclass(frozen=True)
class Take:
    """Audio [sample, mic], and each talker's place [window, talker, 3] and whether they talk [window, talker]."""

    layout: Layout
    audio: Floats
    places: Floats
    talking: np.ndarray

    @property
    def sources(self) -> list[Floats]:
        return [places[talking] for places, talking in zip(self.places, self.talking, strict=True)]


def simulate_take(rng: np.random.Generator, scenes: Scenes, layout: Layout, seconds: float, talkers: int) -> Take:
    """Each window has its own response, and neighbouring windows fade into each other."""
    if scenes.responses:
        raise InputError("walking talkers need a simulated room, so they cannot use measured responses.")
    if unused := [name for name in _ONLY_FOR_EXAMPLES if getattr(scenes, name) != getattr(Scenes(), name)]:
        raise InputError(f"walking talkers are simulated without {unused[0]}. Leave that flag out.")
    acoustics, windows = simulated_acoustics(rng, scenes, layout), round(seconds / WINDOW_S)
    room, devices = acoustics.room, acoustics.devices
    assert room
    places = _walks(rng, acoustics.places, devices.mics, windows, talkers)
    talking = np.stack([_turns(rng, windows) for _ in range(talkers)], axis=1)
    size = fft.next_fast_len(2 * acoustics.responses.shape[-1] + 2 * WINDOW_SAMPLES, real=True)
    sound = np.zeros((len(devices.mics), (windows + 1) * WINDOW_SAMPLES + size), np.float32)
    errors, fade = devices.errors(size), np.hanning(2 * WINDOW_SAMPLES).astype(np.float32)
    for path, talks in zip(places.swapaxes(0, 1), talking.T, strict=True):
        dry = np.pad(_voice(rng, scenes.sounds, talks), WINDOW_SAMPLES // 2)
        dry = dry * 10 ** (scenes.source_level_db.draw(rng) / 20)
        for start in range(0, windows, 32):
            heard = start + np.flatnonzero(talks[start : start + 32])
            spots, spot_of = np.unique(path[heard], axis=0, return_inverse=True)
            responses = room.responses(rng, spots, devices.mics, acoustics.diffuse) if len(heard) else spots
            for at, spot in zip(heard * WINDOW_SAMPLES, spot_of.ravel(), strict=True):
                piece = fft.rfft((dry[at : at + len(fade)] * fade).astype(np.float32), size)
                sound[:, at : at + size] += fft.irfft(fft.rfft(responses[spot], size) * errors * piece, size)
    audio = _recorded(rng, scenes, sound[:, WINDOW_SAMPLES // 2 :][:, : windows * WINDOW_SAMPLES], acoustics.diffuse)
    return Take(acoustics.layout, audio.T, places, talking)


def _recorded(rng: np.random.Generator, scenes: Scenes, sound: Floats, field: Floats) -> Floats:
    """Adds noise to sound [mic, sample] and sets its level, in place, since a long take fills gigabytes."""
    background, diffuse = Background(rng, field), rng.random() < scenes.diffuse_noise_share
    windows = np.split(sound, sound.shape[1] // WINDOW_SAMPLES, axis=1)
    level = float(np.sqrt(np.mean([np.mean(window**2) for window in windows]))) or 1.0
    noise_level = level * 10 ** (-scenes.snr_db.draw(rng) / 20)
    for window in windows:
        window += background.piece(rng, diffuse=diffuse) * noise_level
    sound *= 0.5 / max(sound.max(), -sound.min())
    return sound


def _walks(rng: np.random.Generator, stops: Floats, mics: Floats, windows: int, talkers: int) -> Floats:
    """Paths [window, talker, 3] from stop to stop, which may cross, but keep clear of the arrays and of each other."""
    starts = stops[np.argsort(stops[:, 0])[np.linspace(0, len(stops) - 1, talkers, dtype=int)]]
    paths = np.repeat(starts[None], windows, axis=0)
    free_at = np.zeros(talkers, int)
    while (now := free_at.min()) < windows:
        talker = free_at.argmin()
        here, goal = paths[now, talker, :2], stops[rng.integers(len(stops)), :2]
        steps = int(np.linalg.norm(goal - here) / (rng.uniform(*_SPEED_M_PER_S) * WINDOW_S)) + 2
        line = np.linspace(here, goal, steps)
        ahead = line[np.minimum(np.arange(windows - now), steps - 1)]
        gaps = np.linalg.norm(ahead[:, None] - np.delete(paths[now:, :, :2], talker, axis=1), axis=-1)
        free_at[talker] += 1
        if (gaps >= np.minimum(_BODY_M, gaps[0])).all() and cdist(line[1:], mics[:, :2]).min() > 0.3:
            paths[now:, talker, :2] = ahead
            free_at[talker] += steps + int(rng.uniform(*_STAND_S) / WINDOW_S)
    return paths


def _turns(rng: np.random.Generator, windows: int) -> np.ndarray:
    talks = [False] * int(rng.uniform(0, 1) / WINDOW_S)
    while len(talks) < windows:
        talks += [True] * int(rng.uniform(*_TALK_S) / WINDOW_S) + [False] * int(rng.uniform(*_PAUSE_S) / WINDOW_S)
    return np.array(talks[:windows])


def _voice(rng: np.random.Generator, folder: str, talks: np.ndarray) -> Floats:
    """A sound [sample] that is silent outside the windows in which one talks."""
    voice = np.zeros(len(talks) * WINDOW_SAMPLES, np.float32)
    for start, stop in np.flatnonzero(np.diff(np.r_[0, talks, 0])).reshape(-1, 2) * WINDOW_SAMPLES:
        voice[start:stop] = unit_level(draw_sound(rng, folder, stop - start) if folder else speech(rng, stop - start))
    return voice
