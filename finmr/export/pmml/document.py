"""The PMML document: one characteristic for each term, in points, and the outputs of `predict`."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from xml.etree.ElementTree import Element, indent, tostring
from xml.sax.saxutils import unescape

from finmr.export.pmml.elements import (
    Expression,
    Field,
    apply_function,
    combine_predicates,
    make_element,
    make_expression,
)
from finmr.export.pmml.features import PmmlFeature
from finmr.export.pmml.inputs import FieldDictionary, describe_field
from finmr.export.terms import CUTOFF_TOLERANCE, get_linear_predictor, list_grade_bounds, list_pairs
from finmr.models.linear import LinearPredictor
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.scoring.outputs import ScoreOutputs, compute_points_coefficients
from finmr.scoring.reasons import list_term_names
from finmr.support.errors import FinmrError
from finmr.support.version import __version__

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_ELEMENT_TEXT = re.compile(r">([^<>]+)(?=</(?:Constant|Array)>)")
_NON_XML_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def build_pmml(model: CalibratedModel, headers: Mapping[str, str], outputs: ScoreOutputs) -> str:
    """The outputs are `points`, `probability`, `prediction`, maybe `grade`, and the reasons."""
    predictor = get_linear_predictor(model, "PMML")
    outputs.list_columns(model)  # raises for an invalid `reason_count`
    fields = FieldDictionary((schema.name for schema in model.input_schemas), headers)
    output = _build_output(model, fields, outputs)
    offset, points_per_score = compute_points_coefficients(model)
    terms = _list_attributes(model, predictor, fields, points_per_score)
    # A reason is a term below its baseline, the average risk at 0 points. The tiny decrements
    # exclude terms at exactly 0, and make every evaluator break ties as `predict` does.
    characteristics = [
        make_element(
            "Characteristic", *attributes, name=name, reasonCode=name, baselineScore=f"-{rank}e-9"
        )
        for rank, (name, attributes) in enumerate(
            zip(list_term_names(model), terms, strict=True), 1
        )
    ]
    scorecard = make_element(
        "Scorecard",
        make_element(
            "MiningSchema", *(make_element("MiningField", name=n) for n in fields.data_fields)
        ),
        output,
        make_element("LocalTransformations", *fields.derived_fields),
        make_element("Characteristics", *characteristics),
        modelName=model.name,
        functionName="regression",
        initialScore=offset + points_per_score * predictor.intercept,
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="neutral",
    )
    document = make_element(
        "PMML",
        make_element("Header", make_element("Application", name="finmr", version=__version__)),
        make_element("DataDictionary", *fields.data_fields.values()),
        scorecard,
        xmlns=_NAMESPACE,
        version="4.4",
    )
    return _serialize_document(document)


def _serialize_document(document: Element) -> str:
    """Text is written as CDATA, as PMML4S drops whatever precedes an entity or a buffer's end."""

    def format_cdata(match: re.Match[str]) -> str:
        return f"><![CDATA[{unescape(match[1]).replace(']]>', ']]]]><![CDATA[>')}]]>"

    indent(document)
    text = _ELEMENT_TEXT.sub(format_cdata, tostring(document, "unicode"))
    if match := _NON_XML_CHARACTER.search(text):
        raise FinmrError(
            f"A column name or category has the control character {match[0]!r}, which XML cannot "
            "hold. Remove it from the training data, or use --sql."
        )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _list_attributes(
    model: CalibratedModel,
    predictor: LinearPredictor,
    fields: FieldDictionary,
    points_per_score: float,
) -> Iterator[list[Element]]:
    """The attributes of each term."""
    features = [PmmlFeature(fields, feature) for feature in model.features]
    for index, (feature, pmml_feature) in enumerate(zip(model.features, features, strict=True)):
        entries: list[float | Field] = (points_per_score * predictor.effects[index]).tolist()
        slope, scale = points_per_score * predictor.slopes[index], feature.standardization
        if slope and scale and pmml_feature.value:
            clipped = apply_function("max", pmml_feature.value, scale.low)
            centred = apply_function("-", apply_function("min", clipped, scale.high), scale.mean)
            # Under the linear transform, all intervals have the same effect.
            line = apply_function(
                "+", entries[-1], apply_function("*", slope / scale.deviation, centred)
            )
            points = fields.define_derived(f"points({feature.name})", "double", line)
            entries[feature.first_interval_code :] = [points] * (len(feature.fine_edges) + 1)
        yield [_make_attribute(*rule) for rule in pmml_feature.list_rules(entries)]
    for pair in list_pairs(predictor):
        sides = zip(pair.features, pair.bin_by_code, strict=True)
        rules = [features[index].list_rules(bins.tolist()) for index, bins in sides]
        # In this order, the first true combination is that of each feature's first true rule.
        yield [
            _make_attribute(
                combine_predicates("and", [in_row, in_column]),
                points_per_score * pair.table.item(row, column),
            )
            for (in_row, row), (in_column, column) in product(*rules)
        ]


def _make_attribute(predicate: Element, points: float | Field) -> Element:
    if isinstance(points, Field):
        score = make_element("ComplexPartialScore", make_expression(points))
        return make_element("Attribute", predicate, score)
    return make_element("Attribute", predicate, partialScore=points + 0.0)


def _build_output(
    model: CalibratedModel, fields: FieldDictionary, outputs: ScoreOutputs
) -> Element:
    output = make_element("Output")

    def add_field(
        name: str, data_type: str, *expression: Expression, **attributes: object
    ) -> Field:
        attributes |= describe_field(fields.reserve_name(name), data_type)
        output.append(make_element("OutputField", *map(make_expression, expression), **attributes))
        return Field(str(attributes["name"]))

    scaling, target = model.scaling, model.target
    points = add_field("points", "double", feature="predictedValue")
    log_odds = apply_function("-", points, scaling.even_odds_points)
    odds_against = apply_function("exp", apply_function("/", log_odds, scaling.points_per_log_odds))
    unfloored = apply_function("/", 1, apply_function("+", 1, odds_against))
    floor = model.calibration.min_probability
    floored = apply_function("max", unfloored, floor) if floor else unfloored
    probability = add_field("probability", "double", floored, feature="transformedValue")
    is_event = apply_function("greaterOrEqual", probability, model.cutoff * (1 - CUTOFF_TOLERANCE))
    label = apply_function("if", is_event, target.event_label, target.non_event_label)
    add_field("prediction", "string", label, feature="transformedValue")
    if outputs.grades:
        *bounded, (_, last_name) = list_grade_bounds(model)
        grade: Expression = last_name
        for bound, name in reversed(bounded):
            grade = apply_function(
                "if", apply_function("lessOrEqual", probability, bound), name, grade
            )
        add_field("grade", "string", grade, feature="transformedValue")
    for rank in range(1, min(outputs.reason_count, len(model.term_features)) + 1):
        add_field(f"reason_{rank}", "string", feature="reasonCode", rank=rank)
    return output
