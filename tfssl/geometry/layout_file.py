"""The layout file's TOML, to and from arrays and an area."""

import dataclasses
import json
import math
import tomllib
from collections.abc import Sequence
from typing import Any

from tfssl.errors import InputError, suggestion
from tfssl.geometry.area import Area
from tfssl.geometry.array import Array
from tfssl.geometry.presets import PRESETS, preset

_ARRAY_KEYS = ("name", "device", "mics", "position", "yaw_deg", "channels", "upside_down", "input")
_PASTED = set("\N{NO-BREAK SPACE}\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}")


def parse(text: str) -> tuple[tuple[Array, ...], Area | None]:
    try:
        document = _table(tomllib.loads(text), ("area", "array"), "the file")
    except tomllib.TOMLDecodeError as error:
        pasted = " Type plain spaces and quotes in place of no-break or curly ones." * bool(_PASTED & set(text))
        raise InputError(f"this is not valid TOML: {error}.{pasted}") from error
    tables = document.get("array", [])
    if not isinstance(tables, list):
        raise InputError("each array starts with [[array]], in double brackets.")
    area = _area(document["area"]) if "area" in document else None
    return tuple(_array(table, index, placed=area is not None) for index, table in enumerate(tables)), area


def unparse(arrays: Sequence[Array], area: Area | None) -> str:
    tables = [("[area]", dataclasses.asdict(area))] if area else []
    tables += [("[[array]]", _array_table(array)) for array in arrays]
    return "\n".join(
        # JSON spells these strings, numbers and lists as TOML does.
        f"{header}\n" + "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
        for header, table in tables
    )


def _array_table(array: Array) -> dict[str, Any]:
    known = PRESETS.get(array.device or "")
    table = {
        "name": array.name,
        **({"device": array.device} if known and known.mics == array.mics else {"mics": array.mics}),
        "position": [*array.position, *([] if array.height is None else [array.height])],
        "yaw_deg": round(math.degrees(array.yaw), 9),
        "channels": None if known and known.mics == array.mics and known.channels == array.channels else array.channels,
        "upside_down": array.upside_down or None,
        "input": array.input,
    }
    return {key: value for key, value in table.items() if value is not None}


def _area(value: Any) -> Area:
    table = _table(value, ("x", "y"), "[area]")
    x, y = (_numbers(table.get(axis), (2,), f"[area] needs {axis} = [low, high]") for axis in "xy")
    return Area((x[0], x[1]), (y[0], y[1]))


def _array(value: Any, index: int, *, placed: bool) -> Array:
    table = _table(value, _ARRAY_KEYS, f"array number {index + 1}")
    name = _typed(table, "name", str, f"array number {index + 1}", "text in quotes") or f"array{index}"
    where = f"array '{name}'"
    # A forgotten pose would give wrong positions without a sign, so only a lone direction finder may leave it out.
    pose: dict[str, Any] = table if placed else {"position": [0, 0], "yaw_deg": 0} | table
    x, y, *rest = _numbers(pose.get("position"), (2, 3), f"{where} needs position = [x, y] or [x, y, height]")
    height = rest[0] if rest else None
    if not _is_number(pose.get("yaw_deg")):
        raise InputError(f"{where} needs yaw_deg, a number of degrees{_instead(pose.get('yaw_deg'))}.")
    yaw = math.radians(pose["yaw_deg"])

    if ("device" in table) == ("mics" in table):
        raise InputError(f"{where} needs either device or mics, and not both.")
    if "device" in table:
        array = preset(_typed(table, "device", str, where, "a preset's name in quotes"), name, (x, y), yaw, height)
    else:
        rows = _typed(table, "mics", list, where, "a list of [x, y] or [x, y, z]")
        mics = [(*_numbers(row, (2, 3), f"{where} needs each of its mics as [x, y] or [x, y, z]"), 0.0) for row in rows]
        array = Array(name, tuple((mic[0], mic[1], mic[2]) for mic in mics), (x, y), height, yaw)

    if (channels := _typed(table, "channels", list, where, "a list of channel numbers")) is not None:
        if not all(type(channel) is int and channel >= 0 for channel in channels):
            raise InputError(f"{where} needs channels as whole numbers that count from 0{_instead(channels)}.")
        within = max(channels, default=0) < (array.stream_channels or 0)
        array = dataclasses.replace(
            array, channels=tuple(channels), stream_channels=array.stream_channels if within else None
        )
    return dataclasses.replace(
        array,
        upside_down=bool(_typed(table, "upside_down", bool, where, "true or false")),
        input=_typed(table, "input", str, where, "a sound card's name in quotes"),
    )


def _table(value: Any, keys: Sequence[str], where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{where} must be a table with the keys {', '.join(keys)}.")
    table = {key.lower(): item for key, item in value.items()}
    if len(table) < len(value):
        raise InputError(f"{where} gives a key twice, in different letter cases.")
    for key in table:
        if key not in keys:
            raise InputError(f"{where} has the unknown key '{key}'. {suggestion(key, keys)}")
    return table


def _typed(table: dict[str, Any], key: str, kind: type, where: str, wanted: str) -> Any:
    if key in table and not isinstance(table[key], kind):
        raise InputError(f"{where} needs {key} as {wanted}{_instead(table[key])}.")
    return table.get(key)


def _numbers(value: Any, lengths: tuple[int, ...], need: str) -> list[float]:
    if not (isinstance(value, list) and len(value) in lengths and all(map(_is_number, value))):
        raise InputError(f"{need}, in metres with a decimal point{_instead(value)}.")
    return [float(number) for number in value]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _instead(value: Any) -> str:
    return "" if value is None else f", not {value!r}"
