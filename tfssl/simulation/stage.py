"""One room with its devices, a bank of responses and some sounds, which together serve many examples."""

import dataclasses

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from tfssl.audio.clips import Clips
from tfssl.conventions import WINDOW_SAMPLES, Floats
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.simulation.acoustics import simulated_acoustics, spaced_places
from tfssl.simulation.faults import MAX_LAG_SAMPLES, shadows
from tfssl.simulation.measured import measured_acoustics
from tfssl.simulation.noise import Background
from tfssl.simulation.settings import Scenes
from tfssl.simulation.sounds import Playlist
from tfssl.simulation.spectra import filtered, hertz, unit_level, white_spectrum

_LEVEL = 0.03


def simulate_room(scenes: Scenes, layout: Layout, seed: tuple[int, ...], examples: int) -> Clips:
    """Labelled examples from one room; a pure function of its arguments."""
    rng = np.random.default_rng(seed)
    return Stage(rng, scenes, layout).record(rng, examples)


class Stage:
    """Drawn acoustics, and the sources and noise that `scenes` asks for."""

    def __init__(self, rng: np.random.Generator, scenes: Scenes, layout: Layout) -> None:
        self.scenes = scenes
        draw_acoustics = measured_acoustics if scenes.responses else simulated_acoustics
        self.acoustics = acoustics = draw_acoustics(rng, scenes, layout)
        self.layout, self.devices, self.places = acoustics.layout, acoustics.devices, acoustics.places
        self.background = Background(rng, acoustics.diffuse)
        self._gaps = cdist(self.places[:, :2], self.places[:, :2])
        if scenes.layouts == "random" and rng.random() < 0.3:
            # Heights are optional in a layout file, so models must meet layouts without them.
            arrays = tuple(dataclasses.replace(array, height=None) for array in self.layout.arrays)
            self.layout = Layout(arrays, self.layout.area)

    def record(self, rng: np.random.Generator, examples: int) -> Clips:
        scenes, responses = self.scenes, self.acoustics.responses
        size = fft.next_fast_len(responses.shape[-1] + MAX_LAG_SAMPLES + WINDOW_SAMPLES, real=True)
        transfers = fft.rfft(responses, size) * self.devices.errors(size)
        if scenes.shadow_db.high:
            (own_rng,) = rng.spawn(1)
            depth_db = scenes.shadow_db.draw(own_rng)
            if own_rng.random() < scenes.shadow_share:
                transfers *= shadows(self.layout, self.devices, self.places, depth_db, size)
        playlist = Playlist(rng, scenes.sounds, count=8 + examples // 16, lead_in=size - WINDOW_SAMPLES)
        band = self.devices.band(WINDOW_SAMPLES)

        audio = np.empty((examples, self.layout.mic_count, WINDOW_SAMPLES), np.float32)
        sources = []
        for clip in audio:
            if scenes.pause_share and rng.random() < scenes.pause_share:
                dry, share = playlist.pause(rng)
                spectra = transfers[rng.integers(len(transfers))] * fft.rfft(dry)
                clip[:] = self._capture(rng, fft.irfft(spectra, size), band, share)
                sources.append(self.places[:0])
                continue
            chosen = self.choose_places(rng, int(rng.choice(scenes.source_counts)))
            levels = 10 ** (scenes.source_level_db.draw(rng, (len(chosen), 1)).astype(np.float32) / 20)
            spectra = np.zeros_like(transfers[0])
            for place, dry in zip(chosen, fft.rfft(playlist.excerpts(rng, len(chosen)) * levels), strict=True):
                spectra += transfers[place] * dry
            if scenes.fan_db.high > -99:
                rush = white_spectrum(rng, (size // 2 + 1,)) * np.sqrt(size * 4 / (1 + (hertz(size) / 1500) ** 2))
                spectra += transfers[0] * rush * 10 ** (scenes.fan_db.draw(rng) / 20)
            clip[:] = self._capture(rng, fft.irfft(spectra, size), band)
            sources.append(self.places[chosen])
        return Clips(self.layout, audio, sources)

    def choose_places(self, rng: np.random.Generator, count: int) -> list[int]:
        """Indices of `count` places that keep the scenes' spacing."""
        spacing = self.scenes.source_spacing_m.draw(rng)
        for _ in range(200):
            if (chosen := spaced_places(rng, self._gaps, count, spacing)) is not None:
                return chosen
            spacing = max(0.9 * spacing, self.scenes.source_spacing_m.low)
        raise InputError(
            f"{count} sources do not fit {spacing:g} m apart in this area. "
            "Lower source_spacing_m or source_counts, or raise places_per_room."
        )

    def _capture(self, rng: np.random.Generator, sound: Floats, band: Floats | None, share: float = 1) -> Floats:
        """The window [mic, sample] that the devices record of the end of `sound`, at `share` of its usual level."""
        scenes, unsynchronised = self.scenes, self.devices.unsynchronised
        level = float(np.sqrt(np.mean(sound[:, -WINDOW_SAMPLES:] ** 2))) / share or 1.0
        noise = self.background.piece(rng, diffuse=rng.random() < scenes.diffuse_noise_share)
        clip = noise * (level * 10 ** (-scenes.snr_db.draw(rng) / 20))
        for mics in self.layout.mic_slices:
            end = sound.shape[1] - (rng.integers(MAX_LAG_SAMPLES) if unsynchronised else 0)
            clip[mics] += sound[mics, end - WINDOW_SAMPLES : end]
            if unsynchronised:
                clip[mics] *= 10 ** (rng.uniform(-10, 10) / 20)
        clip = unit_level(clip if band is None else filtered(clip, band))
        if rng.random() < scenes.quiet_share:
            return np.round(clip * rng.uniform(4, 40)) / 2**15
        return clip * _LEVEL
