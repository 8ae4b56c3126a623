"""Where saved models are."""

import os
from pathlib import Path

from tfssl.errors import InputError

MODEL_FILE = "model.keras"
SHIPPED = Path(__file__).with_name("shipped.keras")


def is_saved_model(path: Path) -> bool:
    return (path / "saved_model.pb").is_file()


def model_file(name: str | os.PathLike[str] | None) -> Path:
    """The file of a run folder, a model file, or "shipped", which is also the default."""
    if not name or name == "shipped":
        return SHIPPED
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"there is no model at {path}. Give a run folder, srp or music.")
    if is_saved_model(path):
        return path
    if path.is_dir() and not (path / MODEL_FILE).is_file():
        raise InputError(f"{path} has no {MODEL_FILE}. If its training was stopped, run the same command to finish it.")
    return path / MODEL_FILE if path.is_dir() else path
