"""The schema of summary.json. Its keys are a file format, which docs/formats.md describes."""

from typing import Any, NotRequired, TypedDict

from finmr.spec.exclusions import SAFEGUARD_REASONS, DropReason, Exclusion
lazy from finmr.scoring.drift import Drift


class InputEntry(TypedDict):
    name: str
    bytes: int
    is_test: bool


class RowCounts(TypedDict):
    read: int
    train: int
    validation: int
    test: int
    rejected: int
    excluded: int


class WaterfallStep(TypedDict):
    """`type` is `rejected` or `excluded`. `remaining_count` is the rows left after this step."""

    reason: str
    type: str
    row_count: int
    remaining_count: int


class GroupEntry(TypedDict):
    """The counts are None in a random split, where no group is on both sides."""

    column: str
    group_count: int | None
    shared_group_count: int | None
    shared_test_row_count: int | None


class VintageEntry(TypedDict):
    period: str
    row_count: int
    event_rate: float
    is_immature: bool


class ExclusionEntry(TypedDict):
    """`reason` is the name of a `DropReason` in lower case."""

    reason: str
    detail: str


class SearchStep(TypedDict):
    feature: str
    gain: float
    r2: float


class BinEntry(TypedDict):
    bin: str
    share: float
    risk: float
    woe: float


class FeatureEntry(TypedDict):
    """Only the selected features and the candidates have `iv` and `bins`."""

    name: str
    kind: str
    entropy: float
    information_gain: float
    su: float
    iv: float | None
    missing_share: float
    text_cells: int
    bins: NotRequired[list[BinEntry]]


class RedundancyMatrix(TypedDict):
    features: list[str]
    su: list[list[float]]


class StageEntry(TypedDict):
    name: str
    is_job: bool
    seconds: float
    rows: int | None
    resumed: bool


class SubsetEntry(TypedDict):
    size: int
    auc: float
    accuracy: float


class ScorecardBinEntry(TypedDict):
    """The counts are of the final fit's rows and of the test rows, and are weighted."""

    label: str
    members: list[str]
    type: str
    row_count: float
    event_count: float
    test_row_count: float
    test_event_count: float
    woe: float
    iv: float
    points: float


class ModelEntry(TypedDict):
    """Metrics are of the test rows. The optional keys belong to the models that jobs train."""

    features: list[str]
    auc: float
    auc_interval: tuple[float, float]
    gini: float
    ks: float
    average_precision: float
    brier: float
    accuracy: float
    balanced_accuracy: float
    precision: float
    recall: float
    f1: float
    confusion: list[list[float]]
    cutoff: float
    validation_auc: float
    training_rows: int
    deciles: list[dict[str, float]]
    roc: list[list[float]]
    precision_recall: list[list[float]]
    auc_lead_interval: tuple[float, float]  # of its test AUC less the default model's
    partitions: NotRequired[dict[str, dict[str, float]]]
    scorecard_gap: NotRequired[dict[str, Any]]
    rounds: NotRequired[int]
    converged: NotRequired[bool]
    objective: NotRequired[float]
    gap: NotRequired[float]
    intercept: NotRequired[float]
    coefficients: NotRequired[dict[str, float | list[float]]]
    coefficient_statistics: NotRequired[dict[str, dict[str, float]]]
    excluded: NotRequired[dict[str, str]]
    bins: NotRequired[dict[str, list[ScorecardBinEntry]]]
    curves: NotRequired[dict[str, dict[str, Any]]]
    pairs: NotRequired[list[list[str]]]
    pair_tables: NotRequired[list[dict[str, Any]]]


class EvaluationCounts(TypedDict):
    folds: int
    final_fit_rows: int
    validation_rows: int
    test_rows: int
    test_events: int


class SelectionCost(TypedDict):
    """A model's test AUC on all features, and its lead over the model on the selected ones."""

    auc: float
    cost: float
    cost_error: float
    cost_interval: tuple[float, float]


class AllFeaturesEntry(TypedDict):
    features: int
    models: dict[str, SelectionCost]


class ImportanceEntry(TypedDict):
    feature: str
    auc_loss: float


class StabilityEntry(TypedDict):
    """The chosen model's test rows against its validation rows. The flags are tests at 95%."""

    validation_auc_interval: tuple[float, float]
    has_auc_decreased: bool
    validation_event_rate: float
    test_event_rate: float
    test_event_rate_interval: tuple[float, float]
    predicted_event_rate: float
    has_event_rate_changed: bool
    is_miscalibrated: bool


class PeriodEntry(TypedDict):
    period: str
    part: str
    rows: int
    risk_share: float
    predicted: float
    auc: float | None
    auc_interval: tuple[float, float] | None
    psi: float
    psi_level: str


class DataSummary(TypedDict):
    format_version: int
    finmr_version: str
    created: str
    inputs: list[InputEntry]
    fingerprint: str
    options: dict[str, Any]
    target: str
    positive: str
    positive_labels: list[str]
    negative: str
    labels: dict[str, int]
    rows: RowCounts
    rejected: dict[str, int]
    excluded: dict[str, int]
    waterfall: list[WaterfallStep]
    population: dict[str, Any]
    event_rule: str
    group: GroupEntry | None
    vintages: list[VintageEntry] | None
    risk_share: dict[str, float]
    test_from: str | None


class SelectionSummary(TypedDict):
    """`dropped` holds `drop_reasons` as text. Version 1 has only the text.

    Attributes
    ----------
    age_features : the selected features that are a person's age.
    duration_features : the dates that enter as the number of days before the time column.
    suspicious : very strong features against which screening found no evidence, or that `--use`
        included.
    """

    selected: list[str]
    dropped: dict[str, str]
    drop_reasons: dict[str, ExclusionEntry]
    age_features: list[str]
    duration_features: list[str]
    search: list[SearchStep]
    suspicious: list[str]
    drop_suspicious: str | None
    features: list[FeatureEntry]
    redundancy: RedundancyMatrix


class ModelsSummary(TypedDict, total=False):
    """The keys that `finmr run` writes and `finmr select` does not."""

    subsets: list[SubsetEntry]
    subset_size: int
    best_model: str
    default_model: str
    too_close: list[str]
    evaluation: EvaluationCounts
    models: dict[str, ModelEntry]
    all_features: AllFeaturesEntry | None
    jungle_weighting: dict[str, Any] | None
    importance: list[ImportanceEntry]
    drift: Drift
    stability: StabilityEntry
    periods: list[PeriodEntry] | None
    scorecard: dict[str, Any] | None
    strategy: list[dict[str, Any]]
    segments: list[dict[str, Any]] | None
    protected: dict[str, dict[str, Any]]
    benchmark: dict[str, Any] | None


class TimingSummary(TypedDict):
    jobs: int
    seconds: float
    stages: list[StageEntry]


class RunSummary(DataSummary, SelectionSummary, ModelsSummary, TimingSummary):
    """`headers` has each column that the file spells differently, such as with a line break."""

    headers: NotRequired[dict[str, str]]


def convert_exclusion_to_entry(exclusion: Exclusion) -> ExclusionEntry:
    return {"reason": exclusion.reason.name.lower(), "detail": exclusion.detail}


def group_exclusions(summary: SelectionSummary) -> dict[DropReason, dict[str, str]]:
    """For each reason, its columns with their details. `SAFEGUARD_REASONS` come first."""
    groups: dict[DropReason, dict[str, str]] = {
        key: {} for key in (*SAFEGUARD_REASONS, *DropReason)
    }
    for name, entry in summary["drop_reasons"].items():
        groups[DropReason[entry["reason"].upper()]][name] = entry["detail"]
    return {reason: details for reason, details in groups.items() if details}
