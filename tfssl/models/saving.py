"""Networks to and from `.keras` files."""

import zipfile
from pathlib import Path

import keras

# Importing a layer's module registers it with Keras.
import tfssl.models.direction
import tfssl.models.learned.encoder
import tfssl.models.learned.fusions
import tfssl.models.steered.model  # noqa: F401
from tfssl import files
from tfssl.errors import InputError
from tfssl.models.base import LocalizingModel


def save_network(model: LocalizingModel, path: Path) -> None:
    with files.atomic(path) as scratch:
        model.save(scratch)


def read_network(path: Path) -> LocalizingModel:
    """Loads in Keras' safe mode, which runs no code from the file."""
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .keras file. Copy it again, or give a run folder, srp or music.")
    try:
        model = keras.saving.load_model(path, compile=False, safe_mode=True)
    except (zipfile.BadZipFile, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be loaded: {str(error).splitlines()[0]}") from error
    if not isinstance(model, LocalizingModel):
        raise InputError(f"{path} is a Keras model, but not one that tfssl trained.")
    return model
