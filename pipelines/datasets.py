"""Folders of public data. docs/results.md says where each comes from and how it is laid out."""

import csv
import itertools
from pathlib import Path

import numpy as np
from absl import flags

from tfssl import files
from tfssl.audio.sound_file import sound_files
from tfssl.geometry.array import Array, as_points


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(files.read_text(path).splitlines()))


def read_arrays(folder: Path) -> tuple[Array, ...]:
    """The arrays of a folder's mics.csv, whose rows are array,x,y,z in channel order and in the room frame."""
    arrays = []
    for name, rows in itertools.groupby(read_rows(folder / "mics.csv"), lambda row: row["array"]):
        mics = np.array([[float(row[axis]) for axis in "xyz"] for row in rows])
        x, y, _ = centre = mics.mean(axis=0).tolist()
        arrays.append(Array(f"array{name}", as_points(mics - centre), (x, y)))
    return tuple(arrays)


def link_files(folder: Path, paths: list[Path]) -> Path:
    """A folder of links to some files, for a setting that takes a whole folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(paths):
        if not (link := folder / f"{index}-{path.name}").exists():
            link.symlink_to(path.resolve())
    return folder


def define_music(values: flags.FlagValues) -> None:
    flags.DEFINE_string("music", "", "A folder with classical/, funk/ and jazz/. By default, built-in sounds.", values)


def split_music(music: str, output: Path) -> dict[str, str]:
    """Values for `sounds`: the first piece of classical and of funk to test, the others to train, and all jazz."""
    if not music:
        return {"train": "", "test": ""}
    classical, funk, jazz = (sound_files(Path(music) / genre) for genre in ("classical", "funk", "jazz"))
    parts = {"train": classical[1:] + funk[1:], "test": classical[:1] + funk[:1], "jazz": jazz}
    return {name: str(link_files(output / name, paths)) for name, paths in parts.items()}
