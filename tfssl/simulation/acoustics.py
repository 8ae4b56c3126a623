"""How sound gets from a few places to a layout's microphones, in a drawn room."""

import dataclasses

import numpy as np
from scipy.spatial.distance import cdist

from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.area import Area
from tfssl.geometry.layout import Layout
from tfssl.simulation.faults import Devices, draw_devices
from tfssl.simulation.layouts import draw_layout
from tfssl.simulation.noise import diffuse_field
from tfssl.simulation.room import Room, Treble, shortest_rt60
from tfssl.simulation.settings import Scenes

_REACH_M = 2.5
"""How far sources range in x and y from an array that has no area."""


@dataclasses.dataclass(frozen=True)
class Acoustics:
    """A bank of responses.

    Attributes:
        layout: The layout as its owner would write it down, without the devices' faults.
        places: Where sources can stand, [place, 3].
        responses: From each place to each microphone, [place, mic, sample].
        diffuse: A diffuse field [mic, sample] at the microphones.
        room: None where the responses are measured.
    """

    layout: Layout
    devices: Devices
    places: Floats
    responses: Floats
    diffuse: Floats
    room: Room | None = None


def simulated_acoustics(rng: np.random.Generator, scenes: Scenes, layout: Layout) -> Acoustics:
    site = rng if scenes.site_seed is None else np.random.default_rng(scenes.site_seed)
    layout = draw_layout(site, scenes, layout)
    devices = draw_devices(site, scenes, layout)
    area = source_area(layout)
    room = _draw_room(site, scenes, area, devices.mics)
    places = _draw_places(rng, scenes, layout, area, devices.mics)
    diffuse = diffuse_fields(rng, layout, devices)
    return Acoustics(layout, devices, places, room.responses(rng, places, devices.mics, diffuse), diffuse, room)


def source_area(layout: Layout) -> Area:
    return layout.area or Area(*((at - _REACH_M, at + _REACH_M) for at in layout.arrays[0].centre))


def diffuse_fields(rng: np.random.Generator, layout: Layout, devices: Devices) -> Floats:
    """[mic, sample]. Arrays stand too far apart for their fields to be alike."""
    return np.concatenate([diffuse_field(rng, devices.mics[mics]) for mics in layout.mic_slices])


def spaced_places(rng: np.random.Generator, gaps: Floats, count: int, spacing_m: float) -> list[int] | None:
    """One try at `count` indices of places whose gaps [place, place] all exceed the spacing."""
    chosen: list[int] = []
    free = np.ones(len(gaps), bool)
    while len(chosen) < count and free.any():
        chosen.append(int(rng.choice(np.flatnonzero(free))))
        free &= gaps[chosen[-1]] > spacing_m
    return chosen if len(chosen) == count else None


def _draw_room(rng: np.random.Generator, scenes: Scenes, area: Area, mics: Floats) -> Room:
    """A room around the area and the microphones, drawn again until it can have its reverberation time."""
    echo_free, irregular = rng.random() < scenes.echo_free_share, rng.random() < scenes.irregular_share
    treble = None
    if scenes.beaming_share and rng.random() < scenes.beaming_share:
        treble = Treble(rng.uniform(500, 2000), behind_db=rng.uniform(5, 22), bounce_db=rng.uniform(0, 2))
    low = np.r_[np.minimum(area.low, mics[:, :2].min(axis=0)), min(0, mics[:, 2].min() - 0.05)]
    high = np.r_[np.maximum(area.high, mics[:, :2].max(axis=0)), max(scenes.source_height_m.high, mics[:, 2].max())]
    least, most = scenes.wall_margin_m
    for _ in range(1000):
        # Most areas reach nearly to the walls, so small margins are the likelier ones.
        margins = least + (most - least) * rng.random((2, 2)) * rng.random() ** 2
        corner = np.r_[high[:2] + margins[1], max(scenes.ceiling_m.draw(rng), high[2] + 0.05)]
        rt60_s = 0.0 if echo_free else scenes.rt60_s.draw(rng)
        room = Room(low - np.r_[margins[0], 0], corner, rt60_s, irregular, treble)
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
