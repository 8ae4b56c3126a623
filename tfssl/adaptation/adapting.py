"""`adapt`: from a model and recordings to a model folder."""

from collections.abc import Sequence
from pathlib import Path

from tfssl import files
from tfssl.adaptation import retraining
from tfssl.adaptation.calibrating import calibrate
from tfssl.adaptation.classifier import fit_classifier
from tfssl.adaptation.sample import Sample
from tfssl.adaptation.settings import Entropy
from tfssl.audio.recording import Recording
from tfssl.display.takes import draw_detections
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.evaluation import evaluate
from tfssl.models import calibration
from tfssl.models.direction import DirectionModel
from tfssl.models.locations import MODEL_FILE
from tfssl.models.network import Network
from tfssl.models.saving import save_network
from tfssl.models.steered.model import SteeredModel

_DRAWN_WINDOWS = 400


def adapt(
    model: Network,
    layout: Layout,
    takes: Sequence[Recording],
    output: Path,
    *,
    labels: Path | None = None,
    method: str = "auto",
    entropy: Entropy | None = None,
) -> list[str]:
    """Writes a model folder with the corrected layout and a figure, and returns what it did, as report.txt holds it."""
    files.require_unused(output)
    if model.calibration:
        folder = Path(model.name).parent
        raise InputError(
            f"{folder} is calibrated already, and adapting it again would lose that. To keep its poses, "
            f"give --layout={folder / 'layout.toml'} and the --model that it was made from."
        )
    model.require_fit(layout)
    sample = Sample.from_takes(layout, takes, labels)
    if isinstance(model.model, DirectionModel) and method != "adversarial":
        adapted, notes = fit_classifier(model, takes, entropy or Entropy())
    else:
        adapted, notes = fit(model, sample, method)
    if sample.spots:
        before, after = (evaluate(each, [sample.spots])["f1"] for each in (model, adapted))
        notes.append(f"F1 at the labelled spots: {before:.2f} before, {after:.2f} after.")

    shown = sample.audio[:: -(-len(sample.audio) // _DRAWN_WINDOWS)]
    detectors = {"before": model(layout), "after": adapted(layout)}
    panels = {name: (each.layout, each.detect(shown).above(each.threshold)) for name, each in detectors.items()}
    with files.atomic(output) as scratch:
        save_network(adapted.model, scratch / MODEL_FILE)
        if adapted.calibration:
            adapted.calibration.save(scratch / calibration.FILE_NAME)
        detectors["after"].layout.save(scratch / "layout.toml")
        draw_detections(panels).savefig(scratch / "before_after.png")
        files.write_text(scratch / "report.txt", "\n".join(notes) + "\n")
    return notes


def fit(network: Network, sample: Sample, method: str) -> tuple[Network, list[str]]:
    """The network after whatever the guard lets `method` change, and a sentence on each change."""
    if method == "auto":
        if not isinstance(network.model, SteeredModel):
            raise InputError(f"{network.name} is tied to its layout, so it needs --method=adversarial or entropy.")
        found, notes = calibrate(network, sample)
        return network.calibrated(found), notes
    if not sample.layout.area:
        raise InputError(f"--method={method} adapts a heatmap over an area, and this layout has no [area].")
    if (~sample.held).sum() < 16:
        return network, ["Network unchanged: there is under 5 s of sound."]
    retrain = {"entropy": retraining.by_entropy, "adversarial": retraining.adversarially}[method]
    adapted, note = retraining.guarded(network, retrain(network, sample), sample)
    return adapted, [note]
