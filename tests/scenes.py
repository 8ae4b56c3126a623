"""Sound for tests, by plain delays that share no code with the simulator."""

import dataclasses

import numpy as np
import soundfile

from tfssl.geometry.area import Area
from tfssl.geometry.layout import Layout
from tfssl.geometry.presets import preset

RATE = 16_000
WINDOW = 2_560

# An oblong area and unlike poses expose swapped axes and wrong signs.
ROOM = Layout(
    (preset("respeaker-usb", "shelf", (0.4, 2.5), 0.5), preset("respeaker-6", "desk", (4.0, 0.3), -2.0)),
    Area((0.0, 6.0), (0.0, 4.0)),
)
THREE = dataclasses.replace(ROOM, arrays=(*ROOM.arrays, preset("respeaker-4-hat", "sill", (5.5, 3.7), 2.5)))


def microphones(layout):
    """Places [mic, 3] in the room, with every array at height 0."""
    places = []
    for array in layout.arrays:
        x, y, z = np.transpose(array.mics) * np.array([[1], [-1], [-1]] if array.upside_down else 1)
        plan = (x + 1j * y) * np.exp(1j * array.yaw) + complex(*array.position)
        places.append(np.c_[plan.real, plan.imag, z])
    return np.concatenate(places)


def bursts(rng, length):
    """Noise in syllables, each with a spectrum of its own, so that two sources take turns in each band."""
    frames = rng.standard_normal((length // 320 + 1, 320))
    colours = np.exp(1.5 * rng.standard_normal((len(frames), 23))).repeat(7, axis=1)
    return (np.fft.irfft(np.fft.rfft(frames) * colours) * np.hanning(320)).ravel()[:length]


def free_field(layout, sources, windows=1, seed=0, noise=0.01):
    """Audio [sample, mic] of sources [source, 2] with no walls."""
    rng, length = np.random.default_rng(seed), windows * WINDOW
    mics, hertz = microphones(layout), np.fft.rfftfreq(length, 1 / RATE)[:, None]
    audio = np.zeros((length, len(mics)))
    for x, y in sources:
        distances = np.linalg.norm(mics - (x, y, 0), axis=1)
        dry = np.fft.rfft(bursts(rng, length))[:, None]
        audio += np.fft.irfft(dry * np.exp(-2j * np.pi * hertz * distances / 343) / distances, length, axis=0)
    audio = audio / (audio.std() or 1) + noise * rng.standard_normal(audio.shape)
    return (0.02 * audio).astype(np.float32)


def toward(azimuth_deg, distance=3.0):
    return distance * np.cos(np.radians(azimuth_deg)), distance * np.sin(np.radians(azimuth_deg))


def write_take(folder, layout, audio, labels=None):
    """Writes a layout, its sound and any label rows (start, end, place...), and gives the flags that name them."""
    layout.save(folder / "room.toml")
    soundfile.write(folder / "take.wav", audio, RATE, "FLOAT")
    flags = {"layout": folder / "room.toml", "audio": folder / "take.wav"}
    if labels is None:
        return flags
    header = "start_s,end_s," + ("x,y" if layout.area else "azimuth_deg")
    (folder / "labels.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in labels)]))
    return flags | {"labels": folder / "labels.csv"}


def places(found):
    return np.array([(each.x, each.y) for each in found]).reshape(-1, 2)
