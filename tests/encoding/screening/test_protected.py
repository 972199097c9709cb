import pytest

from finmr.encoding.screening.protected import is_age_column
from finmr.spec.exclusions import DropReason, Exclusion

NAMES_BY_CHARACTERISTIC = {
    "sex": ["SEX", "CODE_GENDER", "applicantSex", "is_male", "Geschlecht", "sexo", "性别", "Пол"],
    "race": ["race", "applicant_race_1"],
    "ethnicity": ["Ethnicity", "ethnic group"],
    "religion": ["religion", "Religião", "Konfession"],
    "marital status": ["MARRIAGE", "maritalstatus", "NAME_FAMILY_STATUS", "état civil"],
    "nationality": ["nationalité", "Staatsangehörigkeit", "country_of_birth", "citizenship"],
}


@pytest.mark.parametrize("characteristic", NAMES_BY_CHARACTERISTIC)
def test_name_identifies_the_characteristic(screen_table, characteristic):
    names = NAMES_BY_CHARACTERISTIC[characteristic]
    screening = screen_table({name: [1, 2, 2] for name in names}, use=names[:1])
    expected = dict.fromkeys(names[1:], Exclusion(DropReason.PROTECTED, characteristic))
    assert screening.exclusions == expected


@pytest.mark.parametrize(
    "levels",
    [
        ["M", "F"],
        ["Mr", "Mrs", "Dr"],
        ["male : single", "female : divorced"],
        ["ledig", "verheiratet"],
    ],
)
def test_levels_identify_the_characteristic(find_reason, levels):
    assert find_reason("x", levels * 20) == DropReason.PROTECTED


def test_similar_names_and_levels_are_kept(screen_table):
    names = ["grace_period", "Essex", "trace", "age", "country", "SeniorCitizen", "family_size"]
    table = {name: [1, 2, 2] for name in names}
    table |= {"a": ["white", "black", "red"], "b": ["single", "joint", "joint"], "c": list("MFW")}
    assert screen_table(table).exclusions == {}


def test_age_of_a_person_is_distinguished_from_other_ages():
    assert all(map(is_age_column, ["AGE", "applicant_age", "DAYS_BIRTH", "Alter", "âge"]))
    assert not any(map(is_age_column, ["average", "age_of_file", "vehicleAge", "mortgage"]))
