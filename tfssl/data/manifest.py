"""The list of a records folder's shards, which shows losses that TFRecords alone would hide."""

import dataclasses
import itertools
import json
import zlib
from pathlib import Path

from tfssl import files
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout

FORMAT_VERSION = 1
FILE_NAME = "manifest.json"


@dataclasses.dataclass(frozen=True)
class Shard:
    """One TFRecord file. All its examples share one layout, given as the text of a layout file.

    Shards that share a room or a stretch of sound follow each other and have the same `group`.
    """

    file: str
    group: int
    examples: int
    labelled: bool
    bytes: int
    crc32: int
    layout_toml: str

    @property
    def layout(self) -> Layout:
        return Layout.from_toml(self.layout_toml)


@dataclasses.dataclass(frozen=True)
class Records:
    """A folder of shards, or some of them. `origin` is "simulated" or "recorded"."""

    folder: Path
    origin: str
    shards: tuple[Shard, ...]

    @classmethod
    def open(cls, folder: Path) -> Records:
        """Reads a folder's manifest, and checks that each shard is there at its full size."""
        path = folder / FILE_NAME
        if not path.is_file():
            raise InputError(f"{folder} has no {FILE_NAME}. Give a folder that simulate or prepare wrote.")
        with files.stored(path, FORMAT_VERSION, "Copy the folder again, or make it anew.") as manifest:
            records = cls(folder, manifest["origin"], tuple(Shard(**shard) for shard in manifest["shards"]))
        for shard, file in zip(records.shards, records.paths, strict=True):
            if not file.is_file():
                raise InputError(f"{file} is missing. Copy the folder again, or make it anew.")
            if (size := file.stat().st_size) != shard.bytes:
                raise InputError(
                    f"{file} is damaged: it has {size} bytes in place of {shard.bytes}. Copy it again, or make it anew."
                )
        return records

    def write_manifest(self) -> None:
        shards = [dataclasses.asdict(shard) for shard in self.shards]
        manifest = {"format_version": FORMAT_VERSION, "origin": self.origin, "shards": shards}
        files.write_text(self.folder / FILE_NAME, json.dumps(manifest, indent=1))

    def verify(self) -> None:
        """Reads every shard, to name the one whose bytes have changed."""
        for shard, file in zip(self.shards, self.paths, strict=True):
            if zlib.crc32(file.read_bytes()) != shard.crc32:
                raise InputError(f"{file} is damaged: its checksum has changed. Copy it again, or make it anew.")

    @property
    def paths(self) -> list[Path]:
        return [self.folder / shard.file for shard in self.shards]

    @property
    def examples(self) -> int:
        return sum(shard.examples for shard in self.shards)

    @property
    def labelled(self) -> bool:
        return all(shard.labelled for shard in self.shards)

    def require_labels(self) -> None:
        if not self.labelled:
            raise InputError(f"{self.folder} has no labels. Make it with prepare --labels, or with simulate.")

    def split(self, examples: int) -> tuple[Records, Records]:
        """The first shards and the last, which hold `examples` or a few more. They share no room or sound."""
        groups = [tuple(shards) for _, shards in itertools.groupby(self.shards, lambda shard: shard.group)]
        if len(groups) < 2:
            raise InputError(f"{self.folder} has too few shards to hold one out. Give it more examples.")
        held = itertools.accumulate(sum(shard.examples for shard in group) for group in groups[:0:-1])
        cut = -sum(map(len, groups[-min(len(groups) - 1, 1 + sum(total < examples for total in held)) :]))
        return dataclasses.replace(self, shards=self.shards[:cut]), dataclasses.replace(self, shards=self.shards[cut:])
