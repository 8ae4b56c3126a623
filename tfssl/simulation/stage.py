"""One room with its devices, a bank of responses and some sounds, which together serve many examples."""

import dataclasses

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from tfssl.audio.clips import Clips
from tfssl.conventions import WINDOW_SAMPLES, Floats
from tfssl.errors import InputError
from tfssl.geometry.area import Area
from tfssl.geometry.layout import Layout
from tfssl.simulation.faults import MAX_LAG_SAMPLES, draw_devices
from tfssl.simulation.layouts import draw_layout
from tfssl.simulation.noise import Background, diffuse_field
from tfssl.simulation.room import Room, shortest_rt60
from tfssl.simulation.settings import Scenes
from tfssl.simulation.sounds import Playlist
from tfssl.simulation.spectra import filtered, unit_level

_LEVEL = 0.03
_REACH_M = 2.5
"""How far sources range in x and y from an array that has no area."""


def simulate_room(scenes: Scenes, layout: Layout, seed: tuple[int, ...], examples: int) -> Clips:
    """Labelled examples from one room; a pure function of its arguments."""
    rng = np.random.default_rng(seed)
    return Stage(rng, scenes, layout).record(rng, examples)


class Stage:
    """A drawn room.

    Attributes:
        layout: The layout as its owner would write it down, without the devices' faults.
        places: Where sources can stand, [place, 3].
        responses: From each place to each microphone, [place, mic, sample].
    """

    def __init__(self, rng: np.random.Generator, scenes: Scenes, layout: Layout) -> None:
        site = rng if scenes.site_seed is None else np.random.default_rng(scenes.site_seed)
        self.scenes = scenes
        self.layout = draw_layout(site, scenes, layout)
        self.devices = draw_devices(site, scenes, self.layout)
        centre = self.layout.arrays[0].centre
        area = self.layout.area or Area(*((at - _REACH_M, at + _REACH_M) for at in centre))
        self.room = _draw_room(site, scenes, area, self.devices.mics)
        self.places = _draw_places(rng, scenes, self.layout, area, self.devices.mics)
        diffuse = np.concatenate([diffuse_field(rng, self.devices.mics[mics]) for mics in self.layout.mic_slices])
        self.responses = self.room.responses(rng, self.places, self.devices.mics, diffuse)
        self.background = Background(rng, diffuse)
        self._gaps = cdist(self.places[:, :2], self.places[:, :2])
        if scenes.layouts == "random" and rng.random() < 0.3:
            # Heights are optional in a layout file, so models must meet layouts without them.
            arrays = tuple(dataclasses.replace(array, height=None) for array in self.layout.arrays)
            self.layout = Layout(arrays, area)

    def record(self, rng: np.random.Generator, examples: int) -> Clips:
        scenes = self.scenes
        size = fft.next_fast_len(self.responses.shape[-1] + MAX_LAG_SAMPLES + WINDOW_SAMPLES, real=True)
        transfers = fft.rfft(self.responses, size) * self.devices.errors(size)
        playlist = Playlist(rng, scenes.sounds, count=8 + examples // 16, lead_in=size - WINDOW_SAMPLES)
        band = self.devices.band(WINDOW_SAMPLES)

        audio = np.empty((examples, self.layout.mic_count, WINDOW_SAMPLES), np.float32)
        sources = []
        for clip in audio:
            chosen = self.choose_places(rng, int(rng.choice(scenes.source_counts)))
            levels = 10 ** (scenes.source_level_db.draw(rng, (len(chosen), 1)).astype(np.float32) / 20)
            spectra = np.zeros_like(transfers[0])
            for place, dry in zip(chosen, fft.rfft(playlist.excerpts(rng, len(chosen)) * levels), strict=True):
                spectra += transfers[place] * dry
            clip[:] = self._capture(rng, fft.irfft(spectra, size), band)
            sources.append(self.places[chosen])
        return Clips(self.layout, audio, sources)

    def choose_places(self, rng: np.random.Generator, count: int) -> list[int]:
        """Indices of `count` places that keep the scenes' spacing."""
        spacing = self.scenes.source_spacing_m.draw(rng)
        for _ in range(200):
            chosen: list[int] = []
            free = np.ones(len(self.places), bool)
            while len(chosen) < count and free.any():
                chosen.append(int(rng.choice(np.flatnonzero(free))))
                free &= self._gaps[chosen[-1]] > spacing
            if len(chosen) == count:
                return chosen
            spacing = max(0.9 * spacing, self.scenes.source_spacing_m.low)
        raise InputError(
            f"{count} sources do not fit {spacing:g} m apart in this area. "
            "Lower source_spacing_m or source_counts, or raise places_per_room."
        )

    def _capture(self, rng: np.random.Generator, sound: Floats, band: Floats | None) -> Floats:
        """The window [mic, sample] that the devices record of the end of `sound`."""
        scenes, unsynchronised = self.scenes, self.devices.unsynchronised
        level = float(np.sqrt(np.mean(sound[:, -WINDOW_SAMPLES:] ** 2))) or 1.0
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


def _draw_room(rng: np.random.Generator, scenes: Scenes, area: Area, mics: Floats) -> Room:
    """A room around the area and the microphones, drawn again until it can have its reverberation time."""
    echo_free, irregular = rng.random() < scenes.echo_free_share, rng.random() < scenes.irregular_share
    low = np.r_[np.minimum(area.low, mics[:, :2].min(axis=0)), min(0, mics[:, 2].min() - 0.05)]
    high = np.r_[np.maximum(area.high, mics[:, :2].max(axis=0)), max(scenes.source_height_m.high, mics[:, 2].max())]
    least, most = scenes.wall_margin_m
    for _ in range(1000):
        # Most areas reach nearly to the walls, so small margins are the likelier ones.
        margins = least + (most - least) * rng.random((2, 2)) * rng.random() ** 2
        corner = np.r_[high[:2] + margins[1], max(scenes.ceiling_m.draw(rng), high[2] + 0.05)]
        room = Room(low - np.r_[margins[0], 0], corner, 0.0 if echo_free else scenes.rt60_s.draw(rng), irregular)
        shortest = shortest_rt60(room.high - room.low)
        if not room.rt60_s or room.rt60_s >= shortest:
            return room
    size = " x ".join(f"{side:.1f}" for side in room.high - room.low)
    raise InputError(
        f"a room of {size} m cannot have an RT60 of {scenes.rt60_s.high:g} s: its walls would have to absorb more "
        f"than reaches them. Give an rt60_s of {shortest + 0.005:.2f} or more, or 0 for no echoes."
    )


def _draw_places(rng: np.random.Generator, scenes: Scenes, layout: Layout, area: Area, mics: Floats) -> Floats:
    count = scenes.places_per_room
    plan = rng.uniform(area.low, area.high, (50 * count, 2))
    plan = plan[cdist(plan, [array.centre for array in layout.arrays]).min(axis=1) > scenes.source_clearance_m][:count]
    if len(plan) < count:
        raise InputError(
            f"the area has no room {scenes.source_clearance_m:g} m from the arrays. Lower source_clearance_m."
        )
    heights = scenes.source_height_m.draw(rng, count)
    if scenes.layouts == "random" and np.ptp(mics[:, 2]) < 0.3 and rng.random() < 0.6:
        # Arrays at one height are often set level with what they listen to.
        heights = np.clip(mics[:, 2].mean() + rng.random() ** 2 * rng.normal(0, 0.2, count), 0.05, heights.max())
    return np.c_[plan, heights]
