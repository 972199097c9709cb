"""Identifiers, row numbers and free text."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from finmr.encoding.screening.candidate import Candidate
from finmr.encoding.screening.names import CUSTOMER, GROUPING, QUANTITY, ColumnName, Terms
from finmr.spec.exclusions import DropReason, Exclusion

MAX_LOW_CARDINALITY = 20
_HIGH_CARDINALITY = 100
# In fewer rows, real features too run 1, 2, 3 or never repeat a string.
_MIN_ROW_COUNT = 12
_MIN_EXPECTED_TIES = 15
_MAX_COMPARED_COLUMNS = 30
_MAX_CONFLICT_RATIO = 0.3
_MAX_ROWS_PER_CUSTOMER = 20
_MIN_KEY_DIGITS, _MIN_REPEATED_KEY_DIGITS = 7, 9

_HOLDERS = (
    CUSTOMER.words
    | Terms(
        """loan account acct acc application app contract agreement card facility case policy deal
        vertrag vertrags konto darlehen darlehens kredit antrag antrags contrat compte dossier pret
        contrato cuenta prestamo solicitud conta contratto conto pratica lening rekening umowa umowy
        договор договора счет счета заявки 合同 贷款 账户 借据 契約"""
    ).words
)
_ID = Terms("id uuid guid uid ident identifier identifiant", "идентификатор")
_COUNTER = Terms(
    "no nr nbr num number nummer numero numer nro ref reference key seq номер 编号 号 番号 번호",
    "nummer 编号 番号",
)
_KEY_WORDS = _ID.words | _COUNTER.words | {"code", "cod", "codigo", "codice", "hash", "код"}
_PERSONAL_KEY = Terms("pid cid gvkey ssn tin nif cpf cnpj siren siret duns lei inn инн")
_INDEX = Terms("index rowindex row idx unnamed level")
_WORDS_ENDING_IN_ID = ("paid", "valid", "bid", "aid", "liquid", "grid", "void")


def find_identifier(candidate: Candidate) -> Exclusion | None:
    """Decide from one column."""
    if candidate.schema.type == "date" or (
        candidate.schema.type == "number" and not candidate.is_integer
    ):
        return None
    name, distinct_count = candidate.name, candidate.distinct_count
    is_unique = distinct_count == len(candidate.column) >= _MIN_ROW_COUNT
    if _ID.match_suffix(name) and candidate.rows_per_value < 2 and not GROUPING.occur_in(name):
        return Exclusion(DropReason.IDENTIFIER)
    if distinct_count <= MAX_LOW_CARDINALITY and not is_unique:
        return None
    if _has_identifier_name(candidate):
        return Exclusion(DropReason.IDENTIFIER)
    if GROUPING.match_suffix(name) and distinct_count < candidate.present_count:
        return None
    reason = _classify_integers(candidate) if candidate.is_integer else _classify_strings(candidate)
    return Exclusion(reason) if reason else None


def find_entity_key(
    candidate: Candidate, candidates: Sequence[Candidate], labels: np.ndarray | None
) -> Exclusion | None:
    """A repeating code whose rows agree in other columns or in `labels`, as a customer's do."""
    if (
        candidate.distinct_count <= _HIGH_CARDINALITY / 2
        or candidate.rows_per_value > _HIGH_CARDINALITY
        or GROUPING.occur_in(candidate.name)
        or not (candidate.schema.type == "category" or _is_serial_number(candidate))
    ):
        return None
    order = np.argsort(candidate.codes, kind="stable")[candidate.code_counts[0] :]
    is_repeat = np.diff(candidate.codes[order]) == 0
    if is_repeat.sum() < _MIN_EXPECTED_TIES:
        return None
    rows, next_rows = order[:-1][is_repeat], order[1:][is_repeat]
    if labels is not None and _determines_labels(candidate, labels, rows, next_rows):
        return Exclusion(DropReason.IDENTIFIER, "its rows share one label")
    varied = (
        other
        for other in candidates
        if other is not candidate and other.schema.type != "category" and other.mode_fraction < 0.2
    )
    agreements = [
        (other.codes[rows] == other.codes[next_rows]).mean() >= 0.95
        for other in islice(varied, _MAX_COMPARED_COLUMNS)
    ]
    if sum(agreements) < max(2, len(agreements) / 3):
        return None
    return Exclusion(DropReason.IDENTIFIER, f"it determines {sum(agreements)} other columns")


def _determines_labels(
    candidate: Candidate, labels: np.ndarray, rows: np.ndarray, next_rows: np.ndarray
) -> bool:
    """Whether `rows` and `next_rows`, which share a value, rarely differ in their label.

    Rows of adjacent values are the reference, because a strong ordered feature makes those agree.
    """
    _, first_rows = np.unique(candidate.codes, return_index=True)
    chance_rate = (np.diff(labels[first_rows]) != 0).mean()
    conflict_count = (labels[rows] != labels[next_rows]).sum()
    expected_count = chance_rate * len(rows)
    return bool(
        min(expected_count, chance_rate * len(first_rows)) >= _MIN_EXPECTED_TIES
        and conflict_count <= _MAX_CONFLICT_RATIO * expected_count
    )


def _has_identifier_name(candidate: Candidate) -> bool:
    name = candidate.name
    if _ID.match_whole(name):
        return True
    if _is_holder_key_name(name):
        # A `loan_code` with few values and many rows each is a type of loan.
        is_type = candidate.distinct_count <= _HIGH_CARDINALITY <= candidate.rows_per_value
        return _ID.occur_in(name) or not (is_type or _is_count(candidate))
    if "".join(name.tokens) in _HOLDERS:
        return candidate.schema.type == "category" or (
            CUSTOMER.match_whole(name) and _is_serial_number(candidate)
        )
    # Any other `x_id` can be a dealer or a branch, which has more rows than a customer.
    return (
        (_ID.occur_in(name) or _PERSONAL_KEY.occur_in(name))
        and not GROUPING.occur_in(name)
        and not QUANTITY.occur_in(name)
        and candidate.distinct_count > _HIGH_CARDINALITY
        and candidate.rows_per_value < _MAX_ROWS_PER_CUSTOMER
    )


def _is_holder_key_name(name: ColumnName) -> bool:
    """Such as `customer_id`, `Vertragsnummer` or `numero_de_cliente`."""
    for suffix in name.suffixes:
        for index in range(1, len(suffix)):
            head, tail = suffix[:index], suffix[index:]
            if head in _HOLDERS and tail in _KEY_WORDS:
                return True
            if head in _KEY_WORDS and not _HOLDERS.isdisjoint(
                tail.removeprefix(article) for article in ("", "de", "del", "do", "du")
            ):
                return True
    return False


def _is_count(candidate: Candidate) -> bool:
    """Counts start near 0, and are either few or concentrated."""
    if not candidate.is_integer or candidate.numbers[0] >= _HIGH_CARDINALITY:
        return False
    has_few_values = candidate.numbers[-1] <= _HIGH_CARDINALITY and candidate.rows_per_value >= 10
    return candidate.rows_per_value >= 2 and (has_few_values or not candidate.is_evenly_spread)


def _is_serial_number(candidate: Candidate) -> bool:
    """Integers that are evenly spread, and either consecutive or long."""
    if not candidate.is_integer or QUANTITY.occur_in(candidate.name):
        return False
    span = _compute_lattice_indices(candidate.numbers)[-1] + 1
    is_consecutive = span <= 1.5 * candidate.table_distinct_count and span > _HIGH_CARDINALITY
    return candidate.is_evenly_spread and (is_consecutive or candidate.fixed_digit_count >= 5)


def _classify_strings(candidate: Candidate) -> DropReason | None:
    distinct_count, present_count = candidate.distinct_count, candidate.present_count
    # In a short table, most of the states or occupations occur only once as well.
    is_short = distinct_count <= _HIGH_CARDINALITY and distinct_count < 0.9 * present_count
    if is_short or candidate.rows_per_value >= 2:
        return None
    has_spaces = 5 * sum(" " in text for text in candidate.strings) > len(candidate.strings)
    return DropReason.FREE_TEXT if has_spaces else DropReason.IDENTIFIER


def _classify_integers(candidate: Candidate) -> DropReason | None:
    numbers, name = candidate.numbers, candidate.name
    tie_count = int(candidate.number_counts.sum()) - len(numbers)
    if tie_count <= 0.05 * len(numbers):
        if _is_row_number(candidate):
            return DropReason.ROW_NUMBER
        if _is_too_regular(numbers, tie_count):
            return DropReason.IDENTIFIER
    # Otherwise unique integers could as well be amounts in cents, so the name decides.
    if QUANTITY.occur_in(name) and not _ID.match_suffix(name):
        return None
    if not tie_count and _has_identifier_hint(name):
        return DropReason.IDENTIFIER
    if GROUPING.occur_in(name):
        return None
    is_long_key = candidate.fixed_digit_count >= _MIN_REPEATED_KEY_DIGITS or (
        not tie_count and candidate.fixed_digit_count >= _MIN_KEY_DIGITS
    )
    lower, upper = np.quantile(numbers, [0.1, 0.9])
    is_key_range = candidate.is_evenly_spread or upper - lower < 0.2 * upper
    if is_long_key and is_key_range and len(numbers) > _HIGH_CARDINALITY:
        return DropReason.IDENTIFIER
    # The unnamed index of a data frame from which rows were selected.
    is_index = candidate.schema.name == "column_1" and 0 <= numbers[0] < numbers[-1] / 50
    return (
        DropReason.ROW_NUMBER if not tie_count and is_index and candidate.is_evenly_spread else None
    )


def _has_identifier_hint(name: ColumnName) -> bool:
    last_token = "".join(name.tokens[-1:])
    return (
        _ID.occur_in(name)
        or _COUNTER.match_suffix(name)
        or _INDEX.match_whole(name)
        or (last_token.endswith("id") and not last_token.endswith(_WORDS_ENDING_IN_ID))
    )


def _is_row_number(candidate: Candidate) -> bool:
    """Whether the range holds about one integer for each row of the table."""
    numbers, row_count = candidate.numbers, candidate.table_present_count
    span = numbers[-1] - numbers[0] + 1
    if row_count > _HIGH_CARDINALITY:
        is_unique = candidate.rows_per_value < 1.2
        return row_count / 2 < span <= 1.5 * row_count and is_unique and candidate.is_evenly_spread
    # Ages in a short table are as dense, but rarely consecutive, and start near 18.
    return bool(span == len(numbers) and not 1 < numbers[0] < 100)


def _compute_lattice_indices(numbers: np.ndarray) -> np.ndarray:
    """Sorted distinct integers as 0, 1, 2 ... on the coarsest grid that holds them all."""
    offsets = numbers - numbers[0]
    step = np.gcd.reduce(np.minimum(offsets, 2.0**62).astype(np.int64))
    return offsets / max(step, 1)


def _is_too_regular(numbers: np.ndarray, tie_count: int) -> bool:
    """Whether the integers have fewer ties, or more equal gaps, than independent draws have."""
    window = 8
    if len(numbers) <= _HIGH_CARDINALITY:
        return False
    indices = _compute_lattice_indices(numbers)
    # Where a fraction d of the grid is occupied, a draw is a tie with probability about d / 2.
    expected_ties = ((window - 1) / (indices[window:] - indices[:-window])).sum() / 2
    if expected_ties >= _MIN_EXPECTED_TIES:
        return bool(tie_count <= expected_ties / 10)
    # For independent draws, a gap's fraction of two adjacent gaps is uniform on [0, 1].
    gaps = np.diff(indices)
    deviations = (gaps[1:] / (gaps[1:] + gaps[:-1]) - 0.5) ** 2
    return bool(deviations.mean() < 1 / 12 - 6 * np.sqrt(1 / 180 / len(deviations)))
