"""A run's source and target domains: given records, or simulated ones."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tfssl.data.geometry import require_same_geometry
from tfssl.data.manifest import Records
from tfssl.data.writing import cached_records
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.simulation.layouts import DEFAULT_LAYOUT, HEAD_LAYOUT, draw_layout
from tfssl.training.settings import Training

_PARTS = ("train", "validation", "test")


@dataclasses.dataclass(frozen=True)
class Domain:
    """Records that share no example. Only labelled ones are held out, and only those that the run needs.

    Attributes:
        validation: Chooses the threshold, if the run may use this domain's labels.
        test: Only ever scored.
    """

    description: str
    train: Records | None = None
    validation: Records | None = None
    test: Records | None = None

    @property
    def shown(self) -> Records:
        """The records to score and draw."""
        records = self.test or self.validation or self.train
        assert records
        return records


def open_inputs(settings: Training) -> tuple[Layout, dict[str, Records]]:
    """The run's layout, and the records given as "source_data" and "target_data", checked byte for byte."""
    given = {name: Records.open(Path(folder)) for name, folder in settings.given_data.items()}
    for name, records in given.items():
        records.verify()
        if name.removesuffix("_data") in settings.labelled:
            records.require_labels()
    layouts = {str(records.folder): records.shards[0].layout for records in given.values()}
    if settings.layout:
        layouts = {settings.layout: Layout.load(settings.layout)} | layouts
    default = HEAD_LAYOUT if settings.encoder == "direction" else DEFAULT_LAYOUT
    name, layout = next(iter(layouts.items()), ("the default layout", default))
    if settings.encoder != "steered" and not settings.initial_model:
        if bool(layout.area) != (settings.encoder == "learned"):
            has = "an [area]" if layout.area else "no [area]"
            raise InputError(f"{name} has {has}, so encoder={settings.encoder} cannot serve it. Use --encoder=steered.")
        poses = ("poses",) if layout.area and settings.fusion == "merged" else ()
        for records in given.values():
            for toml in {shard.layout_toml for shard in records.shards}:
                other = Layout.from_toml(toml)
                require_same_geometry([layout], name, other, str(records.folder), ("mics", *poses, "area"))
    return layout, given


def layouts_to_meet(settings: Training, layout: Layout, given: dict[str, Records]) -> Iterator[Layout]:
    """Every layout of the given records, and a sample of each simulated domain's."""
    for name in ("source", "target"):
        if records := given.get(f"{name}_data"):
            yield from map(Layout.from_toml, {shard.layout_toml for shard in records.shards})
        else:
            yield draw_layout(np.random.default_rng(0), getattr(settings, name), layout)


def gather_domains(settings: Training, layout: Layout, given: dict[str, Records], folder: Path) -> dict[str, Domain]:
    """Both domains. What is not given is simulated into `folder`, unless it is there already."""
    domains = {}
    for index, name in enumerate(("source", "target")):
        labelled = name in settings.labelled
        needed = (labelled or bool(settings.discriminators), labelled, name == "target" or not labelled)
        parts = [part for part, is_needed in zip(_PARTS, needed, strict=True) if is_needed]
        if records := given.get(f"{name}_data"):
            description = f"{name.capitalize()} ({records.origin}, {records.folder})"
            domains[name] = Domain(description, **_divided(records, parts, settings.held_out_examples))
            continue
        sizes = {"train": settings.examples if name == "source" else settings.target_examples}
        simulated = {
            part: cached_records(
                folder / f"{name}_{part}",
                getattr(settings, name),
                layout,
                examples=sizes.get(part, settings.held_out_examples),
                seed=(settings.seed, index * len(_PARTS) + _PARTS.index(part)),
            )
            for part in parts
        }
        domains[name] = Domain(("Source (simulated)", "Stand-in target (simulated)")[index], **simulated)
    return domains


def _divided(records: Records, parts: list[str], held_out: int) -> dict[str, Records]:
    if "train" not in parts:
        return {"test" if records.labelled else "train": records}
    divided, size = {}, min(held_out, records.examples // 10)
    for part in parts[:0:-1] if records.labelled else ():
        records, divided[part] = records.split(size)
    return divided | {"train": records}
