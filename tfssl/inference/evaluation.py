"""Scoring any model on labelled clips."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tfssl.audio.clips import Clips
from tfssl.errors import InputError
from tfssl.inference.loading import Model, load_model
from tfssl.scoring.labels import true_places
from tfssl.scoring.metrics import THRESHOLDS, ScoreCurve


def evaluate(model: Model, clips: Iterable[Clips], *, radius_m: float = 0.5, radius_deg: float = 10) -> dict[str, Any]:
    """F1, precision, recall and RMSE at the model's own threshold and, under "best", at the best for these clips."""
    detector = curve = layout = None
    for run in clips:
        if run.sources is None:
            raise InputError("scores need labels.")
        if detector is None or layout != run.layout:
            layout, detector = run.layout, model(run.layout)
        if curve is None:
            curve = ScoreCurve(radius_m if run.layout.area else radius_deg, np.union1d(THRESHOLDS, detector.threshold))
        curve.add(detector.detect(run.audio), [true_places(sources, run.layout) for sources in run.sources])
    if detector is None or curve is None:
        raise InputError("there are no windows to score.")

    def at(threshold: float) -> dict[str, float | None]:
        return curve.at(threshold).summary() | {"threshold": threshold}

    setting = {"windows": curve.windows, "radius": curve.radius, "unit": "m" if detector.layout.area else "degrees"}
    return setting | at(detector.threshold) | {"best": at(curve.best_threshold)}


def model_labelled(clips: Clips) -> Clips:
    """Clips of an area with the shipped model's positions as their labels, for a score that needs no true ones."""
    reference = load_model("shipped")(clips.layout)
    return Clips(clips.layout, clips.audio, reference.detect(clips.audio).above(reference.threshold))
