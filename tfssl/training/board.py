"""A run's TensorBoard logs."""

import collections
import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfssl import files
from tfssl.display.heatmaps import pixels
from tfssl.models.network import Network
from tfssl.settings import as_flagfile
from tfssl.training.domains import Domain
from tfssl.training.review import picture, score
from tfssl.training.settings import Training

_POINTS = 200
_REVIEWS = 8
# More would be too small to read on TensorBoard's cards.
_DRAWN_WINDOWS = 3
_REVIEWED_EXAMPLES = 500


class Board:
    """Writes the mean losses often, and each domain's scores and heatmaps a few times in a run."""

    def __init__(self, folder: Path, settings: Training, network: Network, domains: Mapping[str, Domain]) -> None:
        self._settings, self._network, self._domains = settings, network, domains
        self._checked = functools.partial(files.failed_writes, folder, tf.errors.OpError)
        self._recent: dict[str, list[float]] = collections.defaultdict(list)
        with self._checked():
            self._writer = tf.summary.create_file_writer(str(folder), flush_millis=10_000)
            with self._writer.as_default(0):
                tf.summary.text("flags", f"```\n{as_flagfile(settings)}```")

    def add(self, step: int, logs: Mapping[str, float]) -> None:
        for name, value in logs.items():
            self._recent[name].append(value)
        with self._checked(), self._writer.as_default(step):
            if self._is_due(step, _POINTS):
                for name, values in self._recent.items():
                    tf.summary.scalar(name, np.mean(values))
                self._recent.clear()
            if self._is_due(step, min(_REVIEWS, self._settings.steps // 500 + 1)):
                self._review()

    def close(self) -> None:
        with self._checked():
            self._writer.close()

    def _is_due(self, step: int, times: int) -> bool:
        return step * times // self._settings.steps > (step - 1) * times // self._settings.steps

    def _review(self) -> None:
        for name, domain in self._domains.items():
            tf.summary.image(
                f"heatmaps/{name}", pixels(picture({"model": self._network}, domain, _DRAWN_WINDOWS))[None]
            )
            if domain.shown.labelled:
                shards = -(-_REVIEWED_EXAMPLES // domain.shown.shards[0].examples)
                best = score(self._network, domain, self._settings, shards)["best"]
                tf.summary.scalar(f"f1/{name}", best["f1"], description="At the best threshold for these examples.")
                if best["rmse"] is not None:
                    tf.summary.scalar(f"rmse/{name}", best["rmse"])
