import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from finmr.tables.text.records import (
    Dialect,
    find_line_ends,
    find_open_quote_lines,
    find_unambiguous_record_end,
    split_fields,
)

texts = st.text('a,"\n', min_size=1, max_size=30)


def find_open_lines(text):
    state, actual = "start", []
    for char in text:
        if state == "quoted":
            state = "start" if char == '"' else "quoted"  # a second quote reopens it
        elif char in ",\n":
            state = "start"
        else:
            state = "quoted" if state == "start" and char == '"' else "bare"
        if char == "\n":
            actual.append(state == "quoted")
    return actual


@settings(max_examples=300)
@given(texts)
def test_open_quotes_match_a_state_machine(text):
    data = f"{text}\n".encode()
    actual = find_open_quote_lines(data, find_line_ends(data), Dialect())
    assert actual.tolist() == find_open_lines(f"{text}\n")


@settings(max_examples=300)
@given(texts, texts)
def test_unambiguous_record_end_is_independent_of_the_prefix(before, window):
    end = find_unambiguous_record_end(window.encode(), Dialect())
    assert end is None or not find_open_lines(before + window[:end])[-1]


@given(st.text('a,"', min_size=1, max_size=12).filter(lambda t: not find_open_lines(t + "\n")[0]))
def test_fields_are_split_as_the_csv_module_does(record):
    assert split_fields(record, Dialect()) == next(csv.reader(io.StringIO(record)))
