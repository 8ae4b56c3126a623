"""A run's folder, which belongs to one set of settings and inputs. docs/formats.md lists what it holds."""

import contextlib
import dataclasses
import json
import zlib
from collections.abc import Iterator
from pathlib import Path

from tfssl import files
from tfssl.data.manifest import FILE_NAME
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.models.locations import MODEL_FILE, model_file
from tfssl.settings import as_flagfile
from tfssl.training.settings import Training

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / MODEL_FILE

    @property
    def source_only_model(self) -> Path:
        return self.path / "source_only.keras"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoints" / "latest.npz"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.json"

    def check(self, settings: Training) -> None:
        """Refuses a folder that holds anything but a run of these settings on these inputs."""
        inputs = fingerprints(settings)
        if not (self.path / "run.json").is_file():
            if not files.is_unused(self.path):
                raise InputError(f"{self.path} exists and is not a run folder. Choose another --run_dir.")
            return
        with files.stored(self.path / "run.json", FORMAT_VERSION, "Choose another --run_dir.") as record:
            old_inputs = dict(record["inputs"])
        # A run that predates a flag ran with that flag's default.
        old = _values(as_flagfile(Training()) + files.read_text(self.path / "settings.flags"))
        new = _values(as_flagfile(settings))
        changes = [f"{name} was '{old[name]}' and is now '{new[name]}'" for name in new if old[name] != new[name]]
        changes = changes or [
            f"what --{name} names has changed" for name in old_inputs if old_inputs[name] != inputs.get(name)
        ]
        if changes:
            raise InputError(f"{self.path} holds another run: {'; '.join(changes)}. Choose another --run_dir.")

    @contextlib.contextmanager
    def claimed(self, settings: Training) -> Iterator[None]:
        """Makes or reopens the folder. A new one is taken back if the block finds the settings unworkable."""
        self.check(settings)
        new, existed = not (self.path / "run.json").is_file(), self.path.exists()
        if new:
            with files.atomic(self.path) as scratch:
                scratch.mkdir()
                (scratch / "settings.flags").write_text(as_flagfile(settings), encoding="utf-8")
                record = {"format_version": FORMAT_VERSION, "inputs": fingerprints(settings)}
                (scratch / "run.json").write_text(json.dumps(record))
        files.remove_partials(self.path)
        try:
            yield
        except InputError:
            if new:
                files.empty(self.path)
                if not existed:
                    self.path.rmdir()
            raise


def _values(flagfile: str) -> dict[str, str]:
    return {name: value for name, _, value in (line.partition("=") for line in flagfile.splitlines())}


def fingerprints(settings: Training) -> dict[str, int]:
    """Checksums of what the settings name, since a path can stay while its content changes."""
    manifests = {name: Path(folder) / FILE_NAME for name, folder in settings.given_data.items()}
    paths = manifests | ({"initial_model": model_file(settings.initial_model)} if settings.initial_model else {})
    contents = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    contents |= {"layout": Layout.load(settings.layout).to_toml().encode()} if settings.layout else {}
    for name in ("source", "target"):
        if sizes := getattr(settings, name).file_sizes:
            contents[f"{name}_sounds or --{name}_responses"] = repr(sizes).encode()
        if tables := getattr(settings, name).tables:
            contents[f"{name}_responses"] = repr(tables).encode()
    return {name: zlib.crc32(content) for name, content in contents.items()}
