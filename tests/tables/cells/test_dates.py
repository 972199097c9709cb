from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr.support.errors import FinmrError
from finmr.tables.cells.dates import infer_date_order, parse_dates

SPELLINGS = {
    "2016-01-05": ["2016-01-05", "2016/1/5", "05/01/2016", "5.1.16", "5 Jan 2016", "05JAN2016",
                   "January 5th, 2016", "5-Jan-16", "2016-01-05T02:30:00+02:30"],
    "2016-06-01": ["Jun-2016", "2016-06", "16-Jun", "Jun-16", "June 2016", "06/2016"],
    "1997-05-01": ["May-97"],
    "2002-12-01": ["2-Dec"],
    "2016-01-05T18:00": ["2016-01-05 18:00:00.000Z", "5/1/2016 6:00 PM", "2016-01-05T13:00-0500"],
}  # fmt: skip


def count_days(timestamp):
    return (timestamp - datetime(1970, 1, 1)) / timedelta(days=1)


@pytest.mark.parametrize("iso", SPELLINGS)
def test_date_formats_are_parsed(iso):
    assert set(parse_dates(SPELLINGS[iso], "dmy", to_utc=True)) == {
        count_days(datetime.fromisoformat(iso))
    }


def test_non_dates_give_nan():
    strings = ["may", "", "2023-02-29", "2016-13", "302xx", "10-20", "1.2.3", "01/02/2024"]
    assert np.isnan(parse_dates(strings, None)).all()


@given(st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1))))
def test_formatted_dates_round_trip(timestamps):
    for pattern in ("%Y-%m-%dT%H:%M:%S.%f", "%m/%d/%Y %I:%M:%S.%f %p"):
        actual = parse_dates([timestamp.strftime(pattern) for timestamp in timestamps], "mdy")
        np.testing.assert_allclose(
            actual, [count_days(timestamp) for timestamp in timestamps], atol=1e-9, rtol=0
        )


def test_date_order_is_inferred():
    assert infer_date_order(["01/02/2024", "13/02/2024"], "day", None) == "dmy"
    assert infer_date_order(["01/02/2024", "02/13/2024"], "day", None) == "mdy"
    assert infer_date_order(["01/02/2024"], "day", "mdy") == "mdy"
    assert infer_date_order(["01/01/2024", "2024-02-03", "x"], "day", None) is None


@pytest.mark.parametrize(
    ("strings", "given_order"),
    [(["01/02/2024"], None), (["13/02/2024", "02/13/2024"], None), (["13/02/2024"], "mdy")],
)
def test_ambiguous_or_conflicting_order_raises(strings, given_order):
    with pytest.raises(FinmrError, match=r"'issued'.*--dates"):
        infer_date_order(strings, "issued", given_order)
