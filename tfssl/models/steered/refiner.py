"""From a heatmap's peaks to exact positions, with ghosts and doubles weeded out.

Two sources at two arrays give four crossings of bearings, and a decoder of single cells sees nothing wrong with any of
them. The refiner looks at the peaks together. It asks whether the arrays hear the same spectrum from a peak, and
whether a better peak already explains its bearings; and it moves each peak to where the bearings really cross.
"""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfssl.layers.composite import Composite
from tfssl.layers.explicit_transform import to_polar
from tfssl.layers.pointwise import Pointwise
from tfssl.layers.steering import AZIMUTHS, wrap
from tfssl.models.steered.encoder import RUNS

RIGHT_WITHIN_M = 0.5
"""A position's confidence is the chance that a source lies this near and that no better peak has claimed it."""

_ROUNDS = 3
_BROAD_BANDS = 7
_STEP = AZIMUTHS[1]


class Candidates(NamedTuple):
    """Possible sources, best heatmap peak first: places [layout, window, candidate, 2], and a value for each."""

    places: tf.Tensor
    logits: tf.Tensor
    log_scales: tf.Tensor


def strongest_peaks(logits: tf.Tensor, cells: tf.Tensor, count: int) -> Candidates:
    """The highest local maxima of heatmaps [layout, window, y, x] over cells [layout, y, x, 2]."""
    layouts, windows, rows, columns = keras.ops.shape(logits)
    # Pooling is quick across channels, so windows take their place.
    maps = tf.transpose(tf.stop_gradient(logits), (0, 2, 3, 1))
    peaks = tf.where(maps >= tf.nn.max_pool2d(maps, 3, 1, "SAME"), tf.maximum(maps, -10), -12.0)
    scores, indices = tf.math.top_k(tf.reshape(tf.transpose(peaks, (0, 3, 1, 2)), (layouts, windows, -1)), count)
    places = tf.gather(tf.reshape(cells, (-1, 2)), indices + tf.range(layouts)[:, None, None] * rows * columns)
    return Candidates(places, scores, tf.zeros_like(scores))


@keras.saving.register_keras_serializable("tfssl")
class Refiner(Composite):
    """Improves candidates in a few rounds, and returns each round's. Inside, axes are [layout, array, window, ...]."""

    def __init__(self, width: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.rounds = [RefinementRound(width) for _ in range(_ROUNDS)]

    def call(
        self, encoded: dict[str, tf.Tensor], peaks: Candidates, poses: tf.Tensor, area: tf.Tensor
    ) -> list[Candidates]:
        polar = tf.concat([encoded["bearings"], encoded["polar"]], axis=-1)
        live = encoded["live"][..., None, None]
        poses, low, high = poses[:, :, None, None], area[:, None, None, 0], area[:, None, None, 1]
        results, likeness, state = [peaks], [], None
        for index, refine in enumerate(self.rounds):
            places, logits = tf.stop_gradient(results[-1].places), tf.stop_gradient(results[-1].logits)
            ranges, bearings = to_polar(places[:, None], poses)
            gaps = wrap(bearings[..., None] - AZIMUTHS) / _STEP
            seen = tf.matmul(tf.nn.relu(1 - tf.abs(gaps)), polar)
            if index == 1:
                likeness = [_spectral_likeness(encoded, tf.exp(-0.25 * tf.square(gaps)), tf.sigmoid(logits), live)]
            margin = tf.reduce_min(tf.minimum(places - low, high - places), axis=-1)
            cues = tf.stack([peaks.logits / 3, logits / 3, tf.math.log(margin + 0.1), *_doubles(places, logits)], -1)
            sights = Sights(ranges, bearings + poses[..., 2], seen, live)
            state, step, logits, log_scales = refine(state, sights, likeness, cues, logits)
            results.append(Candidates(tf.clip_by_value(places + step, low, high), logits, log_scales))
        return results[1:]


class Sights(NamedTuple):
    """Candidates from each array, [layout, array, window, candidate]; bearings are in the room frame.

    `seen` adds an axis of the bearing readings and polar features there; `live` is [layout, array, window, 1, 1].
    """

    ranges: tf.Tensor
    bearings: tf.Tensor
    seen: tf.Tensor
    live: tf.Tensor


@keras.saving.register_keras_serializable("tfssl")
class RefinementRound(Composite):
    """One exchange of evidence among arrays and among rival candidates, and one step of triangulation."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.own = Pointwise(width, "relu")
        self.joint = Pointwise(width, "relu")
        self.with_rivals = Pointwise(width)
        self.with_joint = Pointwise(width, use_bias=False)
        self.bearing = Pointwise(2, kernel_initializer="zeros")
        self.verdict = keras.Sequential([Pointwise(width, "relu"), Pointwise(2, kernel_initializer="zeros")])

    def call(
        self, state: tf.Tensor | None, sights: Sights, likeness: list[tf.Tensor], cues: tf.Tensor, logits: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]:
        """Gives the new state, the step [layout, window, candidate, 2], confidence logits and log error scales."""
        ranges, bearings, seen, live = sights
        heat, offset, log_scale = seen[..., 0], seen[..., 1], seen[..., 2]
        rivalry, rival_cues = _rivals(bearings, logits)
        misfit = tf.math.log1p(offset**2 * tf.exp(-2 * log_scale))
        own_cues = [heat / 3, tf.abs(offset) / _STEP, log_scale + 3, misfit / 2, tf.math.log(ranges / 2), *rival_cues]
        inputs = [tf.stack(own_cues, axis=-1), seen[..., 4:] / 2, *likeness, *([] if state is None else [state])]
        own = self.own(tf.concat(inputs, axis=-1))
        joint = self.joint(tf.concat([_pool(own, live), cues], axis=-1))[:, None]
        rivals = tf.matmul(rivalry, own + joint)
        state = tf.nn.relu(self.with_rivals(tf.concat([own, rivals], axis=-1)) + self.with_joint(joint))

        trust, correction = tf.unstack(self.bearing(state), axis=-1)
        variances = (tf.exp(2 * log_scale) + 1e-4) * ranges**2 + 1e-4
        weights = live[..., 0] * tf.sigmoid(heat + 2 * trust) / variances
        step, spread = triangulate(bearings, ranges * (offset + 0.3 * _STEP * correction), weights)
        moved = tf.math.log(tf.reduce_sum(tf.stop_gradient(step) ** 2, axis=-1) + 1e-3) / 4
        geometry = tf.stack([tf.stop_gradient(spread) + 1, moved + 1], axis=-1)
        verdict = self.verdict(tf.concat([_pool(state, live), joint[:, 0], geometry], axis=-1))
        heard = tf.reduce_max(live[..., 0], axis=1) > 0
        new_logits = tf.where(heard, logits / 2 + 2 * verdict[..., 0], -20.0)
        return state, step, new_logits, tf.maximum(geometry[..., 0] - 1 + verdict[..., 1], -5)


def triangulate(bearings: tf.Tensor, misses: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The weighted least-squares step to where lines of sight cross.

    Args:
        bearings: [layout, array, ...] from each array to the present place.
        misses: Metres by which each array's line passes to the left of that place.
        weights: One over the variance of each miss.

    Returns:
        The step [layout, ..., 2], and the log of its root-mean-square error, which grows where the lines cross badly.
    """
    left_x, left_y = -tf.sin(bearings), tf.cos(bearings)
    # A prior of 1 m keeps the step finite along a single line.
    xx = tf.reduce_sum(weights * left_x**2, axis=1) + 1
    yy = tf.reduce_sum(weights * left_y**2, axis=1) + 1
    xy = tf.reduce_sum(weights * left_x * left_y, axis=1)
    pull_x, pull_y = (tf.reduce_sum(weights * misses * left, axis=1) for left in (left_x, left_y))
    determinant = tf.maximum(xx * yy - xy**2, 1)
    step = tf.stack([yy * pull_x - xy * pull_y, xx * pull_y - xy * pull_x], axis=-1) / determinant[..., None]
    return step, 0.5 * tf.math.log((xx + yy) / determinant)


def _pool(values: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
    """The mean and the maximum of non-negative values over the live arrays, and one over their number."""
    share = 1 / tf.maximum(tf.reduce_sum(live, axis=1), 1)
    mean = tf.reduce_sum(values * live, axis=1) * share
    return tf.concat([mean, tf.reduce_max(values * live, axis=1), 2 * share + 0 * mean[..., :1]], axis=-1)


def _rivals(bearings: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """Which other candidates claim each one's bearing: weights [..., candidate, other], and their strength."""
    others = 1 - np.eye(logits.shape[-1], dtype=np.float32)
    shared = others * tf.exp(-0.25 * (wrap(bearings[..., None] - bearings[..., None, :]) / _STEP) ** 2)
    claims = shared * tf.sigmoid(logits)[:, None, :, None]
    stronger = shared * tf.sigmoid(logits[..., None, :] - logits[..., None])[:, None]
    total = tf.reduce_sum(claims, axis=-1)
    return claims / (total[..., None] + 0.2), [2 * tf.minimum(total, 2), 2 * tf.reduce_max(stronger, axis=-1)]


def _doubles(places: tf.Tensor, logits: tf.Tensor) -> list[tf.Tensor]:
    """How near each candidate is to an earlier one, and to a believable earlier one."""
    earlier = np.tri(logits.shape[-1], k=-1, dtype=np.float32)
    squares = tf.reduce_sum((places[..., None, :] - places[..., None, :, :]) ** 2, axis=-1)
    belief = tf.sigmoid(logits)[..., None, :]
    nearness = [tf.exp(-squares / 0.15), tf.exp(-squares / 0.6) * belief]
    return [3 * tf.reduce_max(earlier * each, axis=-1) for each in nearness]


def _spectral_likeness(
    encoded: dict[str, tf.Tensor], beams: tf.Tensor, belief: tf.Tensor, live: tf.Tensor
) -> tf.Tensor:
    """How well the patches that vote for a candidate at one array agree with those at the others.

    Args:
        beams: [layout, array, window, candidate, azimuth], 1 at each candidate's bearing.
        belief: [layout, window, candidate].

    Returns:
        Correlations [layout, array, window, candidate, 5], by patch, by frequency, and by run and broad band.
    """
    shares = tf.matmul(encoded["votes"], tf.linalg.matrix_transpose(beams))
    shares = tf.stop_gradient(tf.linalg.matrix_transpose(shares) * tf.sigmoid(encoded["soundness"])[..., None, :])
    leading, patches = keras.ops.shape(shares)[:-1], shares.shape[-1]
    broad = RUNS * _BROAD_BANDS
    # Rank is kept low for LiteRT, whose reductions take few axes.
    by_band = tf.reduce_sum(tf.reshape(shares, (-1, RUNS, patches // RUNS)), axis=1)
    by_run = tf.reduce_sum(tf.reshape(shares, (-1, patches // broad)), axis=1)
    by_band, by_run = tf.reshape(by_band, (*leading, patches // RUNS)), tf.reshape(by_run, (*leading, broad))
    typical = (belief / (tf.reduce_sum(belief, axis=-1, keepdims=True) + 1e-6))[:, None, :, None] + 0 * live

    def correlation(values: tf.Tensor) -> tf.Tensor:
        unit = values * (live * tf.math.rsqrt(tf.reduce_sum(tf.square(values), axis=-1, keepdims=True) + 1e-3))
        return tf.reduce_sum(unit * (tf.reduce_sum(unit, axis=1, keepdims=True) - unit), axis=-1)

    # Against the typical candidate, a true pairing correlates and a crossed one anticorrelates.
    contrasts = [values - tf.matmul(typical, values) for values in (shares, by_band, by_run)]
    plain = [values - tf.reduce_mean(values, axis=-1, keepdims=True) for values in (by_band, by_run)]
    other_arrays = tf.maximum(tf.reduce_sum(live, axis=1, keepdims=True) - 1, 1)
    return tf.stack([correlation(values) for values in contrasts + plain], axis=-1) * (3 / other_arrays)


def candidate_losses(rounds: list[Candidates], batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Losses [layout, window], averaged over the rounds."""
    confidence, position = [], []
    for places, logits, log_scales in rounds:
        squares = tf.reduce_sum((places[..., None, :] - batch["sources"][:, :, None, :, :2]) ** 2, axis=-1)
        squares = tf.where(batch["source_mask"][:, :, None] > 0, squares, 1e4)
        nearest = tf.reduce_min(squares, axis=-1)
        mine = squares <= nearest[..., None]

        def first_within(radius_m: float, squares: tf.Tensor = squares, mine: tf.Tensor = mine) -> tf.Tensor:
            near = tf.cast(mine & (squares < radius_m**2), tf.float32)
            return tf.reduce_max(near * tf.cast(tf.cumsum(near, axis=2) < 1.5, tf.float32), axis=-1)

        confidence.append(tf.nn.sigmoid_cross_entropy_with_logits(first_within(RIGHT_WITHIN_M), logits))
        # A two-dimensional Student likelihood with three degrees of freedom.
        misfit = 2 * (log_scales + 2) + 2.5 * tf.math.log1p(nearest * tf.exp(-2 * log_scales) / 3)
        position.append(0.15 * misfit * first_within(2.5 * RIGHT_WITHIN_M))
    losses = {"confidence": confidence, "position": position}
    return {name: tf.reduce_sum(tf.add_n(each), axis=-1) / len(rounds) for name, each in losses.items()}
