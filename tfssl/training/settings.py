"""Everything that decides what a training run gives."""

import dataclasses

from tfssl.errors import InputError
from tfssl.scoring.peaks import APART_M
from tfssl.settings import Settings, setting, with_values
from tfssl.simulation.settings import STAND_IN, Scenes


@dataclasses.dataclass(frozen=True)
class Training(Settings):
    """The defaults train the paper's model with gradient reversal at its output, in minutes on two cores."""

    layout: str = setting("", "The layout file. By default, that of the given records, or two arrays in 6 x 6 m.")
    source_data: str = setting("", "Labelled records to learn from. Simulated by default.")
    target_data: str = setting("", "Records to adapt to. A simulated stand-in by default.")
    examples: int = setting(50_000, "How many source examples to simulate.", least=1)
    target_examples: int = setting(20_000, "How many stand-in target examples to simulate.", least=1)
    held_out_examples: int = setting(2_000, "Size of each simulated validation and test set.", least=1)
    seed: int = setting(0, "Seeds the simulation, the weights and the order of examples.", most=2**31 - 1)

    labelled: tuple[str, ...] = setting(
        ("source",), "Domains whose labels are trained on.", choices=("source", "target")
    )

    encoder: str = setting(
        "learned",
        "learned: Le Moing's, for one layout. steered: for any arrays. direction: Takeda's classifier, for one array.",
        choices=("learned", "steered", "direction"),
    )
    fusion: str = setting(
        "merged",
        "How the learned encoder's arrays are joined. merged serves one layout; the others serve any poses.",
        choices=("merged", "plain", "fc", "et", "polar"),
    )
    initial_model: str = setting("", "Start from this run folder, or from 'shipped', in place of random weights.")
    width: int = setting(128, "Width of the learned encoder and its decoder, or of the classifier.", least=4, most=4096)
    inputs: str = setting("phases", "What the learned encoder hears of the STFT.", choices=("phases", "pairs", "raw"))
    encoders: str = setting(
        "separate", "Whether arrays of one device share a learned encoder.", choices=("separate", "shared")
    )
    band_bins: int | None = setting(
        None, "STFT bins in a band of the steered encoder; 2 is quicker. The initial model's, or 1.", least=1, most=2
    )
    heatmap_loss: str = setting("cross_entropy", "The paper uses mse.", choices=("cross_entropy", "mse"))
    sigma_m: float = setting(0.3, "Width of the Gaussian drawn at each source.", least=0.01)
    apart_m: float = setting(APART_M, "Peaks nearer than this are one source. Keep it under the sources' spacing.")
    radius_m: float = setting(1.0, "How near a detection must be to count, in scores and thresholds.", least=0.01)

    steps: int = setting(12_000, "Batches in the whole run, adversarial or not.", least=1)
    batch_size: int = setting(32, "Windows from each domain in a step, over all devices.", least=1)
    windows_per_layout: int = setting(8, "Windows in a batch that come from one room and share its layout.", least=1)
    optimizer: str = setting("adam", "The localizer's optimizer.", choices=("adam", "adagrad", "muon"))
    learning_rate: float = setting(2e-3, "The localizer's highest learning rate.", least=1e-9)
    beta_1: float = setting(0.9, "Adam's first beta for the localizer; the discriminators' is 0.5.", most=0.999)
    decay_share: float = setting(0.3, "Last share of the steps, over which the rate falls to 0.", most=1)
    clip_norm: float = setting(0.0, "Largest norm of the localizer's gradient; 0 for no limit.")

    discriminators: tuple[str, ...] = setting(
        ("output",), "Levels at which to discriminate; none for source only.", choices=("intermediate", "output")
    )
    objective: str = setting("reversal", "How the localizer opposes them.", choices=("reversal", "flipping"))
    adversarial_share: float = setting(0.4, "Last share of the steps, which are adversarial.", most=1)
    discriminator_learning_rate: float = setting(5e-4, "The discriminators' learning rate.", least=1e-9)
    intermediate_weight: float = setting(0.003, "Weight of the intermediate discriminator's loss on the localizer.")
    intermediate_width: int = setting(64, "Units in its dense layers.", least=1, most=4096)
    intermediate_depth: int = setting(4, "Number of its dense layers.", least=2, most=16)
    output_weight: float = setting(0.005, "Weight of the output discriminator's loss on the localizer.")
    output_width: int = setting(
        32, "Filters in its last convolution, and units in its dense layers.", least=1, most=4096
    )
    output_depth: int = setting(4, "Number of its convolutions.", least=1, most=16)

    source: Scenes = dataclasses.field(default_factory=Scenes)
    target: Scenes = STAND_IN

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size % self.windows_per_layout:
            raise InputError(
                f"batch_size ({self.batch_size}) must be a multiple of windows_per_layout ({self.windows_per_layout})."
            )
        if len(set(self.discriminators)) < len(self.discriminators):
            raise InputError("discriminators names a level twice.")
        if not self.labelled:
            raise InputError("labelled needs source, target or both.")
        if self.encoder == "direction" and (self.discriminators or max(self.source.source_counts) > 1):
            raise InputError("encoder=direction needs --discriminators= and at most one source, as in direction.flags.")
        if self.encoder != "steered" and not self.initial_model:
            allowed = ("fixed",) if self.fusion == "merged" else ("fixed", "moved")
            for layouts in {self.source.layouts, self.target.layouts} - set(allowed):
                raise InputError(
                    f"the learned encoder with fusion={self.fusion} cannot learn {layouts} layouts. "
                    "Use fusion=et for moved ones, or encoder=steered."
                )

    @property
    def given_data(self) -> dict[str, str]:
        return {name: folder for name in ("source_data", "target_data") if (folder := getattr(self, name))}

    @property
    def supervised_steps(self) -> int:
        """How many steps come before the first adversarial one."""
        return self.steps - round(self.steps * self.adversarial_share * bool(self.discriminators))

    @property
    def has_source_only(self) -> bool:
        """Whether a trained model exists before the adversarial steps, to compare the adapted one with."""
        return bool(self.discriminators and (self.supervised_steps or self.initial_model))

    @property
    def supervised(self) -> Training:
        """These settings without any that only adversarial steps read."""
        adversarial = ("discriminator", "objective", "adversarial_", "intermediate_", "output_")
        defaults = {each.name: each.default for each in dataclasses.fields(self) if each.name.startswith(adversarial)}
        return with_values(self, defaults | {"discriminators": ()})
