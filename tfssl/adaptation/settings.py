"""The choices in Takeda's adaptation."""

import dataclasses

from tfssl.settings import Settings, setting

RATES = {"input": 0.3, "whole": 0.03, "safe": 0.02}


@dataclasses.dataclass(frozen=True)
class Entropy(Settings):
    entropy_variant: str = setting(
        "safe",
        "safe: tfssl's, which settles by itself. input, whole: the paper's, on its input transform or dense layers.",
        choices=("safe", "input", "whole"),
    )
    entropy_iterations: int = setting(200, "Updates before the paper's variants stop.", least=1)
    entropy_rate: float = setting(0.0, "The paper's variants' learning rate; 0 for each one's default.")
