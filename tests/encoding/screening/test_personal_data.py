import itertools

import pytest

from finmr.spec.exclusions import DropReason

WORDS = [
    "".join(parts).title() for parts in itertools.product("bdklmr", "aeiou", ["ra", "lo", "n"])
]


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("x", "{word}@example.org"),
        ("x", "{word} {other}"),
        ("x", "{word}, {other} T."),
        ("x", "maria {word}"),
        ("x", "+49 30 555{number:04}"),
        ("x", "(212) 555-{number:04}"),
        ("x", "{number} {word} Street"),
        ("x", "{word}straße {number}"),
        ("Nachname", "{word}"),
        ("customerName", "{word}"),
        ("dirección", "{word} {number}"),
        ("mobile", "7700{number:03}"),
    ],
)
def test_repeating_personal_data_is_excluded(find_reason, name, template):
    cells = [
        template.format(word=word, other=WORDS[-number], number=number)
        for number, word in enumerate(WORDS)
    ]
    assert find_reason(name, cells * 10) == DropReason.PERSONAL_DATA


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("telephone", ["yes", "none"]),
        ("email", [0, 1]),
        ("address", range(35)),
        ("email_domain", [f"{word}.org" for word in WORDS]),
        ("product_name", WORDS),
        ("job_title", [f"Senior {word}" for word in WORDS]),
        ("x", [f"{word} Motors" for word in WORDS]),
        ("x", [f"Unit {number}" for number in range(90)]),
        ("x", [*WORDS, "San Jose", "New York"]),
        ("x", [f"SW{number} 4AB" for number in range(90)]),
    ],
)
def test_similar_features_are_kept(find_reason, name, cells):
    assert find_reason(name, list(cells) * 10) is None


def test_income_bands_are_not_phone_numbers(find_reason):
    bands = [f"{low}-{low + 9_999}" for low in range(10_000, 310_000, 10_000)]
    assert find_reason("x", bands * 40) is None


@pytest.mark.parametrize("template", ["{}ngo {}ka", "{}{}子"])
def test_lower_case_and_japanese_names_are_personal_data(find_reason, template):
    letters = "佐藤鈴木高橋田中伊渡辺山本" if "子" in template else "abcdefghijklm"
    cells = [template.format(first, last) for first in letters for last in letters]
    assert find_reason("x", cells * 10) == DropReason.PERSONAL_DATA
