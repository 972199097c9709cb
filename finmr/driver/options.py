"""A run's options. The command line and `finmr.run` share these names and defaults."""

from dataclasses import dataclass, field

from finmr.models.registry import MODEL_NAMES
from finmr.spec.options import ModelOptions, check_option
from finmr.spec.population import Population
from finmr.spec.review import ReviewOptions
from finmr.tables.options import ReadOptions
from finmr.tables.rejects import MAX_REJECTED_FRACTION

RUNNERS = ("inline", "local", "hadoop", "spark")


@dataclass(frozen=True, kw_only=True)
class ExecutionOptions:
    """How to read the files and where to run the jobs. `cluster` holds mrjob's own switches."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    runner: str = "inline"
    chunks: int | None = None
    cluster: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_option(self.runner in RUNNERS, f"The runner must be one of {', '.join(RUNNERS)}.")
        check_option(self.chunks is None or self.chunks > 0, "--chunks must be at least 1.")
        check_option(
            self.runner in ("hadoop", "spark") or not self.cluster,
            "Cluster options need -r hadoop or -r spark.",
        )


@dataclass(frozen=True, kw_only=True)
class Options(Population, ModelOptions, ReviewOptions, ExecutionOptions):
    target: str
    test: tuple[str, ...] = ()
    time_column: str | None = None
    test_from: str | None = None
    group: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    special: tuple[str, ...] = ()
    monotone: tuple[str, ...] = ()
    force: tuple[str, ...] = ()
    max_rejected: float = MAX_REJECTED_FRACTION
    models: tuple[str, ...] = MODEL_NAMES

    def __post_init__(self) -> None:
        ExecutionOptions.__post_init__(self)
        ModelOptions.__post_init__(self)
        ReviewOptions.__post_init__(self)
        check_option(
            bool(self.models) and set(self.models) <= set(MODEL_NAMES),
            f"--models takes one or more of {', '.join(MODEL_NAMES)}.",
        )
        Population.__post_init__(self)
        check_option(not (self.test and self.test_from), "Give --test or --test-from, not both.")
        check_option(
            bool(self.time_column) or not (self.test_from or self.has_observation_period),
            "--test-from, --outcome-window and --as-of need --time-column.",
        )
        check_option(0 <= self.max_rejected <= 1, "--max-rejected must be a fraction from 0 to 1.")
