"""Each command from a cold start, on a small input and on one that is ten times the usual size or more."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile

from tools.benchmark.localizing import LARGE_LAYOUTS
from tools.benchmark.measure import command

_FAULTY: dict[str, Any] = {"layouts": "random", "array_counts": 3, "phase_error_deg": 20, "yaw_error_deg": 8}


def on_takes(folder: Path) -> Iterator[str]:
    for name, seconds in (("1 min", 60), ("20 min", 1200)):
        demo = folder / str(seconds)
        yield f"simulate --demo, {name}: {command('simulate', '--demo', output=demo, seconds=seconds, **_FAULTY)}"
        take: dict[str, Any] = {"layout": demo / "layout.toml", "audio": demo / "audio.wav"}
        yield f"check, {name} at three faulty arrays: {command('check', exit_codes=(0, 1), **take)}"
        yield f"adapt, the same: {command('adapt', output=demo / 'adapted', **take)}"
        yield f"evaluate, the same: {command('evaluate', labels=demo / 'labels.csv', **take)}"

    command("simulate", "--demo", output=folder / "pair", seconds=10)
    layout, short, hour = folder / "pair" / "layout.toml", folder / "pair" / "audio.wav", folder / "hour.wav"
    _repeat(short, hour, seconds=3600)
    LARGE_LAYOUTS["16 arrays"].save(folder / "many.toml")
    yield f"export, 2 arrays to LiteRT: {command('export', layout=layout, output=layout.with_suffix('.tflite'))}"
    for name, output in (("LiteRT", folder / "many.tflite"), ("a folder", folder / "many")):
        yield f"export, 16 arrays to {name}: {command('export', layout=folder / 'many.toml', output=output)}"
    for name, model in (("shipped", "shipped"), ("LiteRT", layout.with_suffix(".tflite")), ("music", "music")):
        yield f"localize with {name}, 10 s: {command('localize', layout=layout, audio=short, model=model)}"
    yield f"localize, an hour: {command('localize', layout=layout, audio=hour)}"
    with subprocess.Popen(["cat", hour], stdout=subprocess.PIPE) as pipe:
        cost = command("localize", "--track", "--audio=-", stdin=pipe.stdout, layout=layout)
    yield f"localize --track, an hour on a pipe: {cost}"
    for name, audio in (("10 s", short), ("an hour", hour)):
        yield f"prepare, {name}: {command('prepare', layout=layout, audio=audio, output=folder / name)}"


def on_records(folder: Path) -> Iterator[str]:
    for examples in (10_000, 100_000):
        records = folder / str(examples)
        cost = command("simulate", output=records, examples=examples, examples_per_room=50, rt60_s=0.3)
        yield f"simulate, {examples} examples from {examples // 50} rooms: {cost}"
        data: dict[str, Any] = {"source_data": records, "target_data": records, "held_out_examples": 250}
        yield f"train, 500 steps on them: {command('train', run_dir=folder / f'run{examples}', steps=500, **data)}"
        cost = command("tune", run_dir=folder / f"tune{examples}", steps=100, trials=2, **data)
        yield f"tune, 2 trials of 100 steps: {cost}"
        yield f"evaluate, that run on all of them: {command('evaluate', model=folder / f'run{examples}', data=records)}"
    gigabytes = sum(path.stat().st_size for path in records.iterdir()) / 1e9
    yield f"a million examples would take ten times the last time of simulate, and {10 * gigabytes:.0f} GB of disk"


def _repeat(take: Path, longer: Path, seconds: float) -> None:
    sound, rate = soundfile.read(take, dtype="int16")
    with soundfile.SoundFile(longer, "w", rate, sound.shape[1]) as file:
        for _ in range(round(seconds * rate / len(sound))):
            file.write(sound)
