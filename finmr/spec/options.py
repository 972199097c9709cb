"""The options that shape the selection and the models."""

import math
from dataclasses import dataclass, field

from finmr.spec.features import DEFAULT_FEATURE_SPEC, FeatureSpec
from finmr.spec.grades import MasterScale
from finmr.spec.scaling import ScorecardScaling
from finmr.support.errors import FinmrError

TRANSFORMS = ("woe", "linear")
SOLVERS = ("newton", "gd")


def check_option(is_valid: bool, message: str) -> None:
    if not is_valid:
        raise FinmrError(message)


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """`features` is by column name. If `only_forced`, the scorecard adds no other feature."""

    max_features: int = 20
    delta: float | None = None
    eta: float = 0.5
    transform: str = "woe"
    solver: str = "newton"
    paper: bool = False
    l2: float = 1.0
    svm_c: float = 1.0
    max_rounds: int = 50
    seed: int = 0
    max_bins: int = 8
    features: dict[str, FeatureSpec] = field(default_factory=dict)
    calibrate_to: float | None = None
    min_probability: float = 0.0
    cutoff: float | None = None
    approval_rate: float | None = None
    master_scale: tuple[str, ...] = ()
    only_forced: bool = False
    scaling: ScorecardScaling = field(default_factory=ScorecardScaling)

    @property
    def grade_scale(self) -> MasterScale | None:
        return MasterScale.from_texts(self.master_scale) if self.master_scale else None

    def get_feature_spec(self, name: str) -> FeatureSpec:
        return self.features.get(name, DEFAULT_FEATURE_SPEC)

    def __post_init__(self) -> None:
        check_option(self.max_features > 0, "--max-features must be at least 1.")
        check_option(
            self.delta is None or 0 <= self.delta < 1, "--delta must be from 0 to below 1."
        )
        check_option(self.eta > 0, "--eta must be above 0.")
        check_option(
            self.transform in TRANSFORMS, f"--transform must be {' or '.join(TRANSFORMS)}."
        )
        check_option(self.solver in SOLVERS, f"--solver must be {' or '.join(SOLVERS)}.")
        if self.paper:
            object.__setattr__(self, "solver", "gd")
        check_option(0 < self.l2 < math.inf, "--l2 must be above 0.")
        check_option(0 < self.svm_c < math.inf, "--svm-c must be above 0.")
        check_option(self.max_bins > 1, "--max-bins must be at least 2.")
        check_option(
            self.calibrate_to is None or 0 < self.calibrate_to < 1,
            "--calibrate-to must be a fraction between 0 and 1, such as 0.03 for 3%.",
        )
        check_option(0 <= self.min_probability < 1, "min_probability must be from 0 to below 1.")
        choices = [value for value in (self.cutoff, self.approval_rate) if value is not None]
        check_option(len(choices) < 2, "Give --cutoff or --approval-rate, not both.")
        check_option(
            all(0 < value < 1 for value in choices),
            "--cutoff and --approval-rate are fractions between 0 and 1, such as 0.8 for 80%.",
        )
        _ = self.grade_scale  # raises for a malformed scale before any job runs
        check_option(self.max_rounds > 0, "--max-rounds must be at least 1.")
        check_option(0 <= self.seed < 2**32, "--seed must be from 0 to 4294967295.")
