"""Whole records folders, from the simulator or from clips."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import joblib
from tqdm import tqdm

from tfssl import files
from tfssl.audio.clips import Clips
from tfssl.data.manifest import Records, Shard
from tfssl.geometry.layout import Layout
from tfssl.simulation.settings import Scenes
from tfssl.simulation.stage import simulate_room

# Below this many rooms, starting the workers takes longer than they save.
_ROOMS_WORTH_WORKERS = 16


def simulate_records(
    folder: Path, scenes: Scenes, layout: Layout, *, examples: int, seed: tuple[int, ...], workers: int | None = None
) -> Records:
    """Simulates a room for each shard. Shard i depends only on (seed, i), whatever the number of workers."""
    files.require_unused(folder)
    per_room = scenes.examples_per_room
    counts = [min(per_room, examples - start) for start in range(0, examples, per_room)]
    workers = workers or (joblib.cpu_count() if len(counts) >= _ROOMS_WORTH_WORKERS else 1)
    with files.atomic(folder) as scratch:
        scratch.mkdir()
        jobs = (
            joblib.delayed(_simulate_shard)(scratch, index, scenes, layout, seed, count)
            for index, count in enumerate(counts)
        )
        shards = joblib.Parallel(workers, return_as="generator", idle_worker_timeout=5)(jobs)
        progress = tqdm(shards, "Simulating", len(counts), unit="room", mininterval=1, delay=1)
        records = Records(scratch, "simulated", tuple(progress))
        records.write_manifest()
    return dataclasses.replace(records, folder=folder)


def cached_records(stem: Path, scenes: Scenes, layout: Layout, *, examples: int, seed: tuple[int, ...]) -> Records:
    """Simulates records only once, in a folder whose name is `stem` and a checksum of what they are made from."""
    made_from = scenes.checksum(layout.to_toml(), examples, seed)
    path = stem.with_name(f"{stem.name}-{made_from}")
    return Records.open(path) if path.exists() else simulate_records(path, scenes, layout, examples=examples, seed=seed)


def write_records(folder: Path, shards: Iterable[tuple[int, Clips]]) -> Records:
    """Writes recorded sound, a shard for each run of clips, which comes with its group."""
    files.require_unused(folder)
    with files.atomic(folder) as scratch:
        scratch.mkdir()
        records = Records(scratch, "recorded", tuple(_write(scratch, i, *shard) for i, shard in enumerate(shards)))
        records.write_manifest()
    return dataclasses.replace(records, folder=folder)


def _simulate_shard(
    folder: Path, index: int, scenes: Scenes, layout: Layout, seed: tuple[int, ...], examples: int
) -> Shard:
    return _write(folder, index, index, simulate_room(scenes, layout, (*seed, index), examples))


def _write(folder: Path, index: int, group: int, clips: Clips) -> Shard:
    # Only a process that writes needs TensorFlow, so one that just hands out rooms never loads it.
    from tfssl.data.schema import write_shard

    return write_shard(folder / f"shard-{index:06d}.tfrecord", group, clips)
