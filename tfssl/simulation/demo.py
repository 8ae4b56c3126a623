"""One continuous simulated recording with its labels, for trying tfssl without hardware."""

import csv
from pathlib import Path

import numpy as np
import soundfile
from scipy import fft

from tfssl import files
from tfssl.conventions import SAMPLE_RATE, WINDOW_SAMPLES, Floats
from tfssl.geometry.layout import Layout
from tfssl.settings import Range
from tfssl.simulation.settings import Scenes
from tfssl.simulation.sounds import draw_sound
from tfssl.simulation.spectra import unit_level
from tfssl.simulation.stage import Stage

DEMO_SCENES = Scenes(rt60_s=Range(0.3, 0.3), snr_db=Range(25.0, 25.0), source_height_m=Range(1.2, 1.6))

_TURNS = 6
_TURN_SAMPLES = 12 * WINDOW_SAMPLES


def write_demo(folder: Path, scenes: Scenes, layout: Layout, *, seed: int) -> None:
    """Writes audio.wav, labels.csv and layout.toml of a take in which sources sound from new places every 1.92 s."""
    files.require_unused(folder)
    rng = np.random.default_rng(seed)
    stage = Stage(rng, scenes, layout)
    sound, rows = _perform(rng, stage)
    noise = np.hstack([stage.background.piece(rng, diffuse=False) for _ in range(sound.shape[1] // WINDOW_SAMPLES)])
    take = unit_level(sound) + noise * 10 ** (-scenes.snr_db.draw(rng) / 20)

    with files.atomic(folder) as scratch:
        scratch.mkdir()
        soundfile.write(scratch / "audio.wav", _as_streams(take * 0.5 / np.abs(take).max(), stage.layout), SAMPLE_RATE)
        stage.layout.save(scratch / "layout.toml")
        with (scratch / "labels.csv").open("w", newline="") as file:
            header = ["start_s", "end_s", *(["x", "y"] if stage.layout.area else ["azimuth_deg"])]
            csv.writer(file).writerows([header, *np.round(rows, 3).tolist()])


def _perform(rng: np.random.Generator, stage: Stage) -> tuple[Floats, list[list[float]]]:
    """The sound [mic, sample] at the microphones, and a label row for each source."""
    size = _TURN_SAMPLES + stage.acoustics.responses.shape[-1]
    sound = np.zeros((stage.layout.mic_count, _TURNS * _TURN_SAMPLES + size), np.float32)
    rows, errors = [], stage.devices.errors(size)
    for start in range(0, _TURNS * _TURN_SAMPLES, _TURN_SAMPLES):
        for place in stage.choose_places(rng, int(rng.choice(stage.scenes.source_counts))):
            dry = fft.rfft(unit_level(draw_sound(rng, stage.scenes.sounds, _TURN_SAMPLES)), size)
            sound[:, start : start + size] += fft.irfft(
                fft.rfft(stage.acoustics.responses[place], size) * errors * dry, size
            )
            x, y = stage.places[place, :2] - (0 if stage.layout.area else stage.layout.arrays[0].centre)
            where = [x, y] if stage.layout.area else [np.degrees(np.arctan2(y, x)) % 360]
            rows.append([start / SAMPLE_RATE, (start + _TURN_SAMPLES) / SAMPLE_RATE, *where])
    return sound[:, : _TURNS * _TURN_SAMPLES], rows


def _as_streams(take: Floats, layout: Layout) -> Floats:
    """Microphones [mic, sample] as [sample, channel], each array's in the order of its device's channels."""
    orders = [np.argsort(array.channels or range(len(array.mics))) for array in layout.arrays]
    return np.concatenate([take[mics][order] for mics, order in zip(layout.mic_slices, orders, strict=True)]).T
