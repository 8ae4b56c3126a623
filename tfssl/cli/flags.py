"""Flags made from settings, and the flags that several commands have."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from absl import flags

from tfssl.adaptation.settings import Entropy
from tfssl.errors import InputError
from tfssl.inference.loading import Model, load_model
from tfssl.settings import Range, Settings, as_text, check_setting, leaves, with_values


class _SettingParser(flags.ArgumentParser[Any]):
    """Reads a flag as its field's type. A range may be one number, and a list may be empty."""

    def __init__(self, field: dataclasses.Field[Any]) -> None:
        self.field = field

    def parse(self, argument: str) -> Any:
        value = self._convert(argument.strip())
        check_setting(self.field, value)
        return value

    def _convert(self, text: str) -> Any:
        kind, choices = self.field.type, self.field.metadata["choices"]
        items = [item.strip() for item in (text.lower() if choices else text).split(",") if item.strip()]
        if kind is Range:
            if len(items) not in (1, 2):
                raise InputError("give one number, or low,high.")
            return Range(_number(items[0], float), _number(items[-1], float))
        if kind == tuple[str, ...]:
            return tuple(items)
        if kind == tuple[int, ...]:
            return tuple(_number(item, int) for item in items or [""])
        if kind is str:
            return text.lower() if choices else os.path.expanduser(text)
        return None if kind == int | None and not text else _number(text, float if kind is float else int)


def _number(text: str, kind: type) -> Any:
    try:
        return kind(text)
    except ValueError:
        raise InputError(f"give a {'whole number' if kind is int else 'number with a decimal point'}.") from None


def define_settings(values: flags.FlagValues, defaults: Settings) -> None:
    for name, field, default in leaves(defaults):
        choices = field.metadata["choices"]
        text = field.metadata["help"] + (f" ({', '.join(choices)})" if choices else "")
        values[name] = flags.Flag(_SettingParser(field), _Serializer(), name, as_text(default), text)


class _Serializer(flags.ArgumentSerializer[Any]):
    def serialize(self, value: Any) -> str:
        return as_text(value)


def read_settings[S: Settings](values: flags.FlagValues, defaults: S) -> S:
    """`defaults`, changed by the flags that were given."""
    return with_values(defaults, {name: values[name].value for name in values if values[name].present})


def define_recordings(values: flags.FlagValues, *, labels: bool) -> None:
    flags.DEFINE_string("layout", None, "The layout file.", values)
    flags.DEFINE_multi_string("audio", None, "Sound: once for all arrays, or once for each.", values)
    if labels:
        flags.DEFINE_string("labels", None, "A CSV table of where the sources were, and when.", values)


def define_model(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "model", None, "What train, adapt or export wrote; srp; or music. Or the shipped model.", values
    )


def define_entropy(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("entropy", False, "Adapt Takeda's classifier afresh to each utterance of up to 10 s.", values)
    define_settings(values, Entropy())


def model_of(values: flags.FlagValues) -> Model:
    """The model that the flags of `define_model` and `define_entropy` ask for."""
    model = load_model(values.model)
    if not values.entropy:
        return model
    from tfssl.adaptation.classifier import adapting_afresh

    return adapting_afresh(model, read_settings(values, Entropy()))


def path_of(values: flags.FlagValues, name: str) -> Path | None:
    return Path(text).expanduser() if (text := values[name].value) else None


def required_path(values: flags.FlagValues, name: str) -> Path:
    if not (path := path_of(values, name)):
        raise InputError(f"--{name} is needed. {values[name].help}")
    return path


def audio_paths(values: flags.FlagValues) -> list[Path]:
    if not values.audio:
        raise InputError(f"--audio is needed. {values['audio'].help}")
    return [Path(each).expanduser() for each in values.audio]
