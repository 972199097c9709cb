import numpy as np
import pytest

ROW_COUNT = 6_000


def infer_type(screen_table, rng, values, log_odds, name="x", **options):
    is_event = log_odds + rng.logistic(size=len(values)) > 1.5
    return screen_table({name: values}, is_event, **options).schemas[name].type


@pytest.mark.parametrize("level_count", [12, 60, 500])
def test_integers_with_unrelated_neighbours_are_categories(screen_table, rng, level_count):
    levels = rng.integers(level_count, size=ROW_COUNT)
    log_odds = rng.normal(size=level_count)[levels]
    assert infer_type(screen_table, rng, 100 + levels, log_odds) == "category"
    options = {"column_types": {"x": "number"}}
    assert infer_type(screen_table, rng, 100 + levels, log_odds, **options) == "number"


@pytest.mark.parametrize("level_count", [8, 30, 500])
def test_curves_steps_and_special_values_stay_numbers(screen_table, rng, level_count):
    values = 1 + rng.integers(level_count, size=ROW_COUNT)
    scaled = values / level_count
    is_special = rng.random(ROW_COUNT) < 0.1
    for cells, log_odds in (
        (values, 0 * scaled),
        (values, 4 * scaled - 2),
        (values, 12 * (scaled - 0.5) ** 2),
        (values, np.sin(7 * scaled)),
        (values, 2 * (scaled > 0.5)),
        (values, 2 * (values == 5)),
        (np.where(is_special, 999, values), np.where(is_special, -3, 2 * scaled)),
        (np.where(is_special, -8, values), np.where(is_special, 2, 2 * scaled)),
    ):
        assert infer_type(screen_table, rng, cells, log_odds) == "number"


def test_name_decides_where_levels_are_too_sparse_to_test(screen_table, rng):
    values = rng.integers(1, 4_000, ROW_COUNT)
    options = {"table_row_count": 10**6}
    for name in "dealer_id", "zip", "Händler":
        assert infer_type(screen_table, rng, values, 0, name, **options) == "category"
    for name in "x", "living_area", "days_with_employer", "loans_per_branch":
        assert infer_type(screen_table, rng, values, 0, name, **options) == "number"
    assert infer_type(screen_table, rng, values, values / 2_000, "store", **options) == "number"


def test_quantity_with_repeated_customers_is_not_classified_as_a_code(screen_table, rng):
    customers = np.arange(400).repeat(10)
    table = {"customer_id": customers, "x": rng.integers(18, 80, 400)[customers]}
    screening = screen_table(table, (rng.random(400) < 0.3)[customers])
    assert screening.schemas["x"].type == "number"


@pytest.mark.parametrize("effects", [[0, 2, 0, 2], [1, -1, 1.5, 0, 1]])
def test_few_codes_with_several_turning_points_are_categories(screen_table, rng, effects):
    levels = rng.integers(len(effects), size=ROW_COUNT)
    assert infer_type(screen_table, rng, levels, np.array(effects)[levels]) == "category"
    assert infer_type(screen_table, rng, levels, np.sort(effects)[levels]) == "number"
