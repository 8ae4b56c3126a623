"""The direction classifier's default adaptation. Its time does not depend on the weights, so they are random."""

from collections.abc import Iterator
from pathlib import Path

from pipelines.results import method
from tfssl.adaptation.settings import Entropy
from tfssl.audio.windows import WindowCutter
from tfssl.simulation.layouts import HEAD_LAYOUT
from tools.benchmark.localizing import sound_at
from tools.benchmark.measure import seconds


def one_utterance(_: Path) -> Iterator[str]:
    from tfssl.adaptation.classifier import make_adapter
    from tfssl.models.network import Network
    from tfssl.training.assembly import make_model

    model = make_model(method("direction"), HEAD_LAYOUT)
    blocks = WindowCutter(model.hop_samples, model.window_samples).cut(sound_at(HEAD_LAYOUT, 25))[1]
    adapter = make_adapter(Network(model), Entropy())
    first, later = (seconds(adapter.fit_utterance, blocks) for _ in range(2))
    yield f"a 4 s utterance takes {first:.2f} s the first time, and then {later:.2f} s"
