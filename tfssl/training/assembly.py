"""From settings to a model. A new encoder or fusion is named here and in `Training`'s choices."""

import math
from collections.abc import Iterable
from typing import Any

from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import load_network
from tfssl.models.base import LocalizingModel
from tfssl.models.direction import DirectionModel
from tfssl.models.heatmap import HeatmapModel
from tfssl.models.learned.encoder import LearnedEncoder
from tfssl.models.learned.fusions import FUSIONS
from tfssl.models.polar_fusion import PolarFusion
from tfssl.models.steered.encoder import SteeredEncoder
from tfssl.models.steered.model import SteeredModel
from tfssl.training.settings import Training


def make_model(settings: Training, layout: Layout, others: Iterable[Layout] = ()) -> LocalizingModel:
    """A new model, or a copy of the initial one if that fits the layout and the `others` that it will meet."""
    if settings.initial_model:
        network = load_network(settings.initial_model)
        if network.calibration:
            raise InputError(
                f"training would lose the calibration of {settings.initial_model}. Train first, then adapt."
            )
        for each in (layout, *others):
            network.require_fit(each)
        if settings.band_bins and isinstance(network.model, SteeredModel):
            return network.model.copy(encoder=SteeredEncoder(band_bins=settings.band_bins))
        return network.model.copy()
    peaks: dict[str, Any] = {"sigma_m": settings.sigma_m, "apart_m": settings.apart_m}
    if settings.encoder == "steered":
        model = SteeredModel(SteeredEncoder(band_bins=settings.band_bins or 1), PolarFusion(), **peaks)
    elif settings.encoder == "direction":
        model = DirectionModel(layout.mic_count, settings.width, layout_toml=layout.to_toml())
    else:
        shared, devices = settings.encoders == "shared", {(array.mics, array.upside_down) for array in layout.arrays}
        if shared and len(devices) > 1:
            raise InputError("the layout's arrays differ, so they cannot share an encoder. Use --encoders=separate.")
        encoder = LearnedEncoder([len(array.mics) for array in layout.arrays], settings.width, settings.inputs, shared)
        assert layout.area
        fusion = FUSIONS[settings.fusion](len(layout.arrays), settings.width, reach_m=math.hypot(*layout.area.size))
        model = HeatmapModel(encoder, fusion, layout_toml=layout.to_toml(), **peaks)
    model.build()
    return model
