"""Constructors for PMML's expressions and predicates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element


class Field(NamedTuple):
    name: str


# A string or a number stands for a constant.
type Expression = Element | Field | str | float


def make_element(tag: str, /, *children: Element, **attributes: object) -> Element:
    element = Element(tag, {name: str(value) for name, value in attributes.items()})
    element.extend(children)
    return element


def make_expression(expression: Expression) -> Element:
    if isinstance(expression, Element):
        return expression
    if isinstance(expression, Field):
        return make_element("FieldRef", field=expression.name)
    is_text = isinstance(expression, str)
    constant = make_element("Constant", dataType="string" if is_text else "double")
    constant.text = str(expression) if is_text else repr(float(expression))
    return constant


def apply_function(function: str, *arguments: Expression) -> Element:
    return make_element("Apply", *map(make_expression, arguments), function=function)


def make_comparison(field: Field, operator: str, value: object = None) -> Element:
    operand = {} if value is None else {"value": value}
    return make_element("SimplePredicate", field=field.name, operator=operator, **operand)


def make_membership(field: Field, texts: Sequence[str]) -> Element:
    """Evaluators differ on escapes in an array, so a text that needs one is compared alone."""
    escaped = [text for text in texts if '"' in text or "\\" in text]
    predicates = [make_comparison(field, "equal", text) for text in escaped]
    if quoted := [f'"{text}"' for text in texts if text not in escaped]:
        array = make_element("Array", type="string", n=len(quoted))
        array.text = " ".join(quoted)
        predicates.append(
            make_element("SimpleSetPredicate", array, field=field.name, booleanOperator="isIn")
        )
    return combine_predicates("or", predicates)


def combine_predicates(operator: str, predicates: Iterable[Element]) -> Element:
    """`operator` is `and` or `or`."""
    first, *others = predicates
    if not others:
        return first
    return make_element("CompoundPredicate", first, *others, booleanOperator=operator)
