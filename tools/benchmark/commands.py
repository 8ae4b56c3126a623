"""Each command from a cold start, on a short take and on a long one."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import soundfile

from tools.benchmark.measure import command


def small_and_large(folder: Path) -> Iterator[str]:
    demo, faults = folder / "demo", {"layouts": "random", "array_counts": 3, "phase_error_deg": 20, "yaw_error_deg": 8}
    yield f"simulate --demo, 2 min: {command('simulate', '--demo', output=demo, seconds=120, **faults)}"
    take = {"layout": demo / "layout.toml", "audio": demo / "audio.wav"}
    yield f"check, 2 min at three faulty arrays: {command('check', layout=take['layout'])} with no audio"
    yield f"adapt, 2 min at three faulty arrays: {command('adapt', output=folder / 'adapted', **take)}"
    yield f"evaluate, the same: {command('evaluate', labels=demo / 'labels.csv', **take)}"

    command("simulate", "--demo", output=folder / "pair", seconds=10)
    layout, short, hour = folder / "pair" / "layout.toml", folder / "pair" / "audio.wav", folder / "hour.wav"
    sound, rate = soundfile.read(short, dtype="int16")
    with soundfile.SoundFile(hour, "w", rate, sound.shape[1]) as file:
        for _ in range(round(3600 * rate / len(sound))):
            file.write(sound)
    yield f"export: {command('export', layout=layout, output=folder / 'model.tflite')}"
    for name, model in (("shipped", "shipped"), ("LiteRT", folder / "model.tflite"), ("music", "music")):
        yield f"localize with {name}, 10 s: {command('localize', layout=layout, audio=short, model=model)}"
    yield f"localize, an hour: {command('localize', layout=layout, audio=hour)}"
    with subprocess.Popen(["cat", hour], stdout=subprocess.PIPE) as pipe:
        cost = command("localize", "--track", "--audio=-", stdin=pipe.stdout, layout=layout)
    yield f"localize --track, an hour on a pipe: {cost}"
    yield f"prepare, an hour: {command('prepare', layout=layout, audio=hour, output=folder / 'records')}"
