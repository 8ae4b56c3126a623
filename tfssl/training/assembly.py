"""From settings to a model. A new encoder or fusion is named here and in `Training`'s choices."""

import math

from tfssl.geometry.layout import Layout
from tfssl.models.base import LocalizingModel
from tfssl.models.direction import DirectionModel
from tfssl.models.heatmap import HeatmapModel
from tfssl.models.learned.encoder import LearnedEncoder
from tfssl.models.learned.fusions import FUSIONS
from tfssl.models.locations import model_file
from tfssl.models.network import Network
from tfssl.models.saving import load_network
from tfssl.models.steered.encoder import SteeredEncoder
from tfssl.models.steered.fusion import PolarFusion
from tfssl.models.steered.model import SteeredModel
from tfssl.training.settings import Training


def make_model(settings: Training, layout: Layout) -> LocalizingModel:
    if settings.initial_model:
        model = load_network(model_file(settings.initial_model))
        Network(model, settings.initial_model).require_fit(layout)
        return model
    if settings.encoder == "steered":
        model = SteeredModel(SteeredEncoder(), PolarFusion(), sigma_m=settings.sigma_m)
    elif settings.encoder == "direction":
        model = DirectionModel(layout.mic_count, settings.width, layout_toml=layout.to_toml())
    else:
        encoder = LearnedEncoder([len(array.mics) for array in layout.arrays], settings.width, settings.inputs)
        assert layout.area
        fusion = FUSIONS[settings.fusion](len(layout.arrays), settings.width, reach_m=math.hypot(*layout.area.size))
        model = HeatmapModel(encoder, fusion, sigma_m=settings.sigma_m, layout_toml=layout.to_toml())
    model.build()
    return model
