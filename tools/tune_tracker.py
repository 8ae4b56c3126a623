"""Prints values for `tfssl.inference.tracking.Dynamics`, by a random search on takes that no score is reported on."""

import dataclasses

import numpy as np

from pipelines.tracking import Heard, hear_takes
from tfssl.conventions import WINDOW_S
from tfssl.inference.tracking import Dynamics
from tfssl.scoring.metrics import Score

_ROUNDS = 150
_COST_OF_A_SWITCH_A_MINUTE = 0.012
_SHARES = ("missed", "birth", "reported")
# The score would raise these, though talkers who take turns would then share a track, and a faint one would get none.
_FIXED = ("return_m", "return_m_per_s", "least_birth")


def cost(takes: list[Heard], dynamics: Dynamics) -> float:
    _, tracked, switches = zip(*(each.scores(dynamics) for each in takes), strict=True)
    minutes = sum(each.take.talking.size for each in takes) * WINDOW_S / 60
    return 1 - sum(tracked, Score()).f1 + _COST_OF_A_SWITCH_A_MINUTE * sum(switches) / minutes


def search(takes: list[Heard]) -> Dynamics:
    rng, best = np.random.default_rng(0), Dynamics()
    lowest = cost(takes, best)
    for _ in range(_ROUNDS):
        values = dataclasses.asdict(best)
        for name in rng.choice([name for name in values if name not in _FIXED], 3, replace=False):
            values[name] = min(float(f"{values[name] * rng.lognormal(0, 0.45):.2g}"), 0.95 if name in _SHARES else 30)
        if (tried := cost(takes, Dynamics(**values))) < lowest:
            best, lowest = Dynamics(**values), tried
    return best


if __name__ == "__main__":
    heard = hear_takes(144, 5, "")
    print(search(heard["positions"] + heard["directions"][:18]))
