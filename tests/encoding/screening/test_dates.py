import numpy as np
import pytest

from finmr.spec.exclusions import DropReason
from finmr.support.errors import FinmrError


def test_dates_are_excluded_without_a_time_column(find_reason, rng):
    days = rng.integers(18_000, 19_000, 300)
    assert find_reason("x", days.astype("datetime64[D]")) == DropReason.CALENDAR_DATE
    assert find_reason("open_date", days + 25_569) == DropReason.CALENDAR_DATE
    assert find_reason("opened", days + 25_569) == DropReason.CALENDAR_DATE
    assert find_reason("funded_amount", days + 25_569) is None
    assert find_reason("issue_year", 1970 + days // 365) == DropReason.CALENDAR_DATE
    assert find_reason("full_time_income", days) is None
    assert find_reason("year_built", 1970 + days // 365) is None


def test_ambiguous_date_order_matters_only_if_the_column_is_used(find_reason):
    cells = ["01/02/2020", "03/04/2020", "05/06/2021"] * 10
    assert find_reason("x", cells) == DropReason.CALENDAR_DATE
    with pytest.raises(FinmrError, match="--dates"):
        find_reason("x", cells, use=["x"])


def test_only_earlier_dates_become_durations(screen_table, rng):
    opened = np.datetime64("2020-01-01") + rng.integers(1_000, size=300).astype("timedelta64[D]")
    lags = rng.integers(3_000, size=300).astype("timedelta64[D]")
    table = {"opened": opened, "earlier": opened - lags, "later": opened + lags, "copy": opened}
    screening = screen_table(table, time_name="opened")
    assert screening.duration_names == list(screening.schemas) == ["earlier"]


@pytest.mark.parametrize("template", ["{y}-W{n}0", "{n}Q{yy}", "FY{y}", "{y}年{n}月", "févr. {y}"])
def test_period_labels_are_calendar_dates(find_reason, template):
    cells = [template.format(y=2018 + i % 5, yy=18 + i % 5, n=1 + i % 4) for i in range(200)]
    assert find_reason("x", cells) == DropReason.CALENDAR_DATE


def test_other_labels_with_a_year_are_kept(find_reason):
    for cells in ["2015 Ford Focus", "2018 Kia Rio", "2020 Kia Soul"], ["1000", "2000", "3000+"]:
        assert find_reason("x", cells * 50) is None
