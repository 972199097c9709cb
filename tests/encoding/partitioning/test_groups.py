import numpy as np

from finmr.encoding.partitioning.groups import compute_group_ids, find_group_column
from finmr.tables.cells.parsing import parse_strings
from finmr.tables.column import Column

ROW_INDICES = np.arange(1_000.0)


def test_unique_identifier_is_no_group_column():
    assert find_group_column({"loan_id": Column(ROW_INDICES)}) is None


def test_missing_and_placeholder_values_are_no_repetition():
    for value in np.nan, 0:
        column = Column(np.where(ROW_INDICES < 200, value, ROW_INDICES))
        assert find_group_column({"customer_id": column}) is None
        assert len(np.unique(compute_group_ids(column))) == len(column)


def test_customer_identifier_is_preferred_to_the_coarsest():
    identifiers = {"loan_id": Column(ROW_INDICES // 2), "ref": Column(ROW_INDICES // 8)}
    assert find_group_column(identifiers) == "ref"
    assert find_group_column({**identifiers, "ClientNo": Column(ROW_INDICES // 4)}) == "ClientNo"


def test_group_ids_ignore_case_and_spacing():
    ids = compute_group_ids(parse_strings(["Ab 1", "aB  1", "1 bA", "x\0y", "", ""]))
    assert ids[0] == ids[1]
    assert len(set(ids)) == 5
