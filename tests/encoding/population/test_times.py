from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from finmr.encoding.population.times import check_time_order, subtract_months
from finmr.support.errors import FinmrError
from finmr.tables.schema import ColumnSchema


@given(st.dates(date(1960, 1, 1), date(2040, 1, 1)), st.integers(0, 60))
@example(date(2023, 2, 28), 1)
@example(date(2023, 3, 30), 1)
def test_subtract_months_gives_the_latest_mature_day(as_of, month_count):
    day = subtract_months((as_of - date(1970, 1, 1)).days, month_count)
    mature, immature = (
        pd.Timestamp(offset, unit="D") + pd.DateOffset(months=month_count)
        for offset in (int(day), int(day) + 1)
    )
    assert mature.date() <= as_of < immature.date()


@pytest.mark.parametrize("frequency", ["MS", "ME", "D"])
def test_numbers_that_end_in_a_short_year_are_refused(frequency):
    dates, schema = pd.date_range("2009", "2014", freq=frequency), ColumnSchema("opened", "number")
    for layout in "%y%m", "%y.%m", "%y%m%d", "%Y":
        check_time_order(schema, np.unique(dates.strftime(layout).astype(float)))
    check_time_order(schema, np.arange(100.0, 1_200))
    for layout in "%m%y", "%m.%y", "%d%m%y":
        with pytest.raises(FinmrError, match="two-digit year"):
            check_time_order(schema, np.unique(dates.strftime(layout).astype(float)))
