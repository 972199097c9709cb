"""What an export needs from a model: a score that is a sum of table entries."""

import re
from collections.abc import Iterable, Sequence

from finmr.encoding.features import FIRST_LEVEL_CODE, Feature
from finmr.models.additive.predictor import AdditivePredictor, PairEffect
from finmr.models.linear import LinearPredictor
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.support.errors import FinmrError
from finmr.tables.cells.categories import BOOLEAN_PAIRS
from finmr.tables.schema import ColumnSchema

# A cutoff or grade bound can equal a probability, which another program may round differently.
CUTOFF_TOLERANCE = 1e-12
DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 = 719_468
NUMERIC_CODE = re.compile(r"-?[0-9]+(?:\.[0-9]*)?")


def get_linear_predictor(model: CalibratedModel, format_name: str) -> LinearPredictor:
    if not isinstance(model.predictor, LinearPredictor):
        raise FinmrError(
            f"The model {model.name} has no {format_name} form. Export another with --model, such "
            "as --model lr, and pass the same option to `finmr predict` to get the same scores."
        )
    return model.predictor


def list_pairs(predictor: LinearPredictor) -> Sequence[PairEffect]:
    return predictor.pairs if isinstance(predictor, AdditivePredictor) else ()


def list_grade_bounds(model: CalibratedModel) -> list[tuple[float, str]]:
    """A loan's grade is the first whose bound is at least its probability."""
    scale = model.grade_scale
    bounds = [*scale.upper_bounds[: len(scale.names) - 1], 1.0]
    return [(b * (1 + CUTOFF_TOLERANCE), name) for b, name in zip(bounds, scale.names, strict=True)]


def list_level_codes(feature: Feature) -> dict[str, int]:
    """The code of each level and, for a flag, of each spelling of true and false."""
    schema = feature.schema
    codes = {level: code for code, level in enumerate(feature.levels, FIRST_LEVEL_CODE)}
    if schema.type == "category" and schema.boolean_labels:
        spellings = [spelling for pair in BOOLEAN_PAIRS for spelling in pair]
        codes |= {s: feature.get_level_code(schema.normalize_category(s)) for s in spellings}
    return codes


def has_numeric_codes(schema: ColumnSchema, levels: Iterable[str]) -> bool:
    is_text_column = schema.type == "category" and not schema.is_version_1
    return is_text_column and any(map(NUMERIC_CODE.fullmatch, levels))
