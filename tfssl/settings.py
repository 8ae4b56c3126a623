"""Dataclass fields that carry their own help and bounds, so that each setting is declared once."""

import dataclasses
import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tfssl.errors import InputError, suggestion


class Range(NamedTuple):
    """An interval to draw from uniformly."""

    low: float
    high: float

    def draw(self, rng: np.random.Generator, size: int | tuple[int, ...] | None = None) -> Any:
        return rng.uniform(self.low, self.high, size)


def setting(default: Any, help: str, *, least: float = 0, most: float = math.inf, choices: tuple[str, ...] = ()) -> Any:
    """A field of a `Settings` class. Every number in its value lies from `least` to `most`."""
    return dataclasses.field(default=default, metadata={"help": help, "bounds": (least, most), "choices": choices})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Checks each field against what its `setting` declares."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.metadata:
                check_setting(field, getattr(self, field.name))


def check_setting(field: dataclasses.Field[Any], value: Any) -> None:
    choices, (least, most) = field.metadata["choices"], field.metadata["bounds"]
    for item in value if isinstance(value, tuple) else (value,):
        if choices and item not in choices:
            raise InputError(f"{field.name} cannot be '{item}'. {suggestion(str(item), choices)}")
        if isinstance(item, int | float) and not (least <= item <= most and math.isfinite(item)):
            bounds = f"from {least:g} to {most:g}" if math.isfinite(most) else f"{least:g} or more"
            raise InputError(f"{field.name} must be {bounds}, not {item:g}.")
    if isinstance(value, Range) and value.low > value.high:
        raise InputError(f"{field.name} runs from {value.low:g} down to {value.high:g}. Give the lower number first.")


def leaves(settings: Settings, prefix: str = "") -> Iterator[tuple[str, dataclasses.Field[Any], Any]]:
    """Each setting's flag name, field and value. Nested settings take their parent's name as a prefix."""
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if isinstance(value, Settings):
            yield from leaves(value, f"{prefix}{field.name}_")
        else:
            yield prefix + field.name, field, value


def with_values[S: Settings](settings: S, values: Mapping[str, Any], prefix: str = "") -> S:
    """A copy of `settings` with values given under the names that `leaves` uses."""
    changes = {}
    for field in dataclasses.fields(settings):
        value, name = getattr(settings, field.name), prefix + field.name
        nested = isinstance(value, Settings)
        changes[field.name] = with_values(value, values, f"{name}_") if nested else values.get(name, value)
    return dataclasses.replace(settings, **changes)


def as_text(value: Any) -> str:
    """A setting's value as a flag spells it."""
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_flagfile(settings: Settings) -> str:
    texts = {name: as_text(value) for name, _, value in leaves(settings)}
    return "".join(f'--{name}="{text}"\n' if " " in text else f"--{name}={text}\n" for name, text in texts.items())


def checksum(settings: Settings, *more: object) -> str:
    """A short name for whatever these settings and further values make."""
    return hashlib.sha256(f"{as_flagfile(settings)}{more}".encode()).hexdigest()[:12]
