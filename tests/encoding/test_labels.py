import pytest

from finmr.encoding.labels import choose_event_label, choose_target
from finmr.support.errors import FinmrError


@pytest.mark.parametrize(
    ("event", "non_event"),
    [
        ("Bad", "Good"),
        ("default", "no default"),
        ("Default", "NonDefault"),
        ("CHARGED_OFF", "Fully Paid"),
        ("unpaid", "paid"),
        ("non-performing", "performing"),
        ("bankruptcy", "non-bankruptcy"),
        ("other", "good"),
        ("违约", "未违约"),
    ],
)
def test_named_event_is_chosen_even_as_the_majority(event, non_event):
    assert choose_event_label({event: 900, non_event: 100}) == (event, "name")


@pytest.mark.parametrize("labels", [("0", "1"), ("no", "yes"), ("Badajoz", "Malta")])
def test_other_labels_are_chosen_by_rarity(labels):
    first, second = labels
    assert choose_event_label({first: 1, second: 9}) == (first, "rarity")
    assert choose_event_label({first: 9, second: 1}) == (second, "rarity")
    assert choose_event_label({first: 5, second: 5}) == (second, "rarity")


def test_rarity_is_measured_by_weight():
    target, _ = choose_target("y", {"0": 100, "1": 400}, label_weights={"0": 25_000, "1": 400})
    assert target.event_labels == ("1",)


def test_negative_leaves_one_event_label():
    counts = {"a": 10, "b": 20, "c": 30}
    assert choose_target("y", counts, negative=["A", "b"])[0].event_labels == ("c",)
    with pytest.raises(FinmrError, match="--positive"):
        choose_target("y", counts, negative=["a"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("is_bad", "1"),
        ("not.fully.paid", "1"),
        ("repaid", "0"),
        ("current_status", None),
        ("y", None),
    ],
)
def test_name_of_a_flag_decides_its_event(name, expected):
    for rarer, other in "01", "10":
        assert choose_event_label({rarer: 1, other: 9}, name)[0] == (expected or rarer)
