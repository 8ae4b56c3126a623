"""One simulated recording with its labels, for trying tfssl without hardware."""

import csv
from pathlib import Path

import numpy as np
import soundfile

from tfssl import files
from tfssl.audio.channels import as_streams
from tfssl.conventions import SAMPLE_RATE, WINDOW_S
from tfssl.geometry.layout import Layout
from tfssl.scoring.labels import true_places
from tfssl.settings import Range
from tfssl.simulation.settings import Scenes
from tfssl.simulation.walking import simulate_take

DEMO_SCENES = Scenes(rt60_s=Range(0.3, 0.3), snr_db=Range(25.0, 25.0), source_height_m=Range(1.2, 1.6))


def write_demo(folder: Path, scenes: Scenes, layout: Layout, *, seed: int, seconds: float) -> None:
    """Writes audio.wav, labels.csv and layout.toml of a take with as many walking talkers as `scenes` allows."""
    files.require_unused(folder)
    take = simulate_take(np.random.default_rng(seed), scenes, layout, seconds, max(1, *scenes.source_counts))
    rows = [
        [round(float(value), 3) for value in (window * WINDOW_S, (window + 1) * WINDOW_S, *place)]
        for window, sources in enumerate(take.sources)
        for place in true_places(sources, take.layout)
    ]
    with files.atomic(folder) as scratch:
        scratch.mkdir()
        with (
            files.failed_writes(folder, soundfile.LibsndfileError),
            soundfile.SoundFile(scratch / "audio.wav", "w", SAMPLE_RATE, take.layout.mic_count) as sound,
        ):
            for start in range(0, len(take.audio), SAMPLE_RATE):
                sound.write(as_streams(take.audio[start : start + SAMPLE_RATE], take.layout))
        take.layout.save(scratch / "layout.toml")
        with (scratch / "labels.csv").open("w", newline="") as file:
            header = ["start_s", "end_s", *(["x", "y"] if take.layout.area else ["azimuth_deg"])]
            csv.writer(file).writerows([header, *rows])
