"""Variables as one file, which is replaced atomically and so survives a kill at any moment."""

import zipfile
from pathlib import Path

import keras
import numpy as np

from tfssl import files
from tfssl.errors import InputError


def save_checkpoint(state: list[keras.Variable], path: Path) -> None:
    values = [variable.numpy() for variable in state]
    if not all(np.isfinite(value).all() for value in values):
        raise FloatingPointError("a weight is no longer finite")
    with files.atomic(path) as scratch:
        np.savez(scratch, *values)


def restore_checkpoint(state: list[keras.Variable], path: Path) -> None:
    try:
        with np.load(path) as stored:
            for variable, value in zip(state, stored.values(), strict=True):
                variable.assign(value)
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise InputError(f"{path} is damaged. Remove it to train this run from its start.") from error
