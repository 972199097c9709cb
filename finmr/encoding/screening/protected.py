"""Characteristics on which credit decisions must not be based, and age, which may be used."""

from finmr.encoding.screening.candidate import Candidate
from finmr.encoding.screening.names import ColumnName, Terms, tokenize_text
from finmr.spec.exclusions import DropReason, Exclusion

_MAX_LEVEL_COUNT = 30

_NAMES_BY_CHARACTERISTIC = {
    "sex": Terms(
        """sex sexe sexo sesso genero male female woman plec kjonn kon geschl gioitinh пол
        applicantsex borrowersex customersex clientsex الجنس""",
        "gender geschlecht geslacht cinsiyet pohlavi sukupuoli kelamin 性别 性別 성별",
    ),
    "race": Terms("race racial raza raca razza rasse caste раса", "种族 人種"),  # noqa: RUF001
    "ethnicity": Terms("hispanic latino etnia etnie", "ethni etnic 民族"),
    "religion": Terms("faith creed agama", "religi konfession wyznanie религи вероисповед 宗教"),
    "marital status": Terms(
        """married marriage divorced widowed marstatus estcivil familystatus civilstatus
        estadocivil statocivile etatcivil situationfamiliale burgerlijkestaat stancywilny
        medenidurum семейноеположение""",
        "marital matrimonial familienstand zivilstand verheiratet civilstand 婚姻 婚否 既婚",
    ),
    "nationality": Terms(
        """citizen nationalorigin countryofbirth birthcountry countryoforigin nativecountry
        foreigner foreignworker foreignnational immigrant uyruk""",
        "nationalit nacionalidad nazionalit citizenship cittadinanza staatsang staatsburger "
        "auslander obywatelstwo гражданство национальност 国籍 국적",
    ),
}
_LEVELS_BY_CHARACTERISTIC = {
    "sex": Terms(
        """male female man woman men women mannlich weiblich herr frau homme femme masculin feminin
        hombre mujer masculino femenino feminino maschio femmina vrouw mr mrs ms miss мужской
        женский муж жен 男 女 男性 女性"""
    ),
    "race": Terms("white black asian caucasian african hispanic latino"),
    "religion": Terms(
        """christian catholic protestant muslim islam jewish hindu buddhist sikh atheist katholisch
        evangelisch"""
    ),
    "marital status": Terms(
        """married single unmarried divorced widowed widow separated verheiratet ledig geschieden
        verwitwet marie celibataire divorce veuf casado soltero solteiro divorciado viudo coniugato
        celibe gehuwd ongehuwd женат замужем холост разведен 已婚 未婚 离异"""
    ),
}
# Each of these is also a colour, so one of the other levels must occur too.
_AMBIGUOUS_LEVELS = {"white", "black"}
# M and F are also monthly and fortnightly.
_SCHEDULE = Terms("freq frequency period schedule cycle")
_AGE = Terms(
    "age dob birth born alter edad eta idade leeftijd wiek yas seniorcitizen",
    "birthd geburt lebensalter naissance nacimiento nascita nascimento возраст рождени "
    "年龄 年齢 出生",
)
_OBJECT_WITH_AGE = Terms(
    """account acct acc file loan credit vehicle car property building business company firm trade
    tradeline line asset oldest history bureau relationship country"""
)


def find_protected_characteristic(candidate: Candidate) -> Exclusion | None:
    characteristic = _classify_name(candidate.name) or _classify_levels(candidate)
    return Exclusion(DropReason.PROTECTED, characteristic) if characteristic else None


def is_age_column(column_name: str) -> bool:
    """Whether the name denotes a person's age or date of birth."""
    name = ColumnName.from_text(column_name)
    return _AGE.occur_in(name) and not _OBJECT_WITH_AGE.occur_in(name)


def _classify_name(name: ColumnName) -> str | None:
    if not name.phrases.isdisjoint(("seniorcitizen", "goodfaith")):
        return None
    return next((key for key, t in _NAMES_BY_CHARACTERISTIC.items() if t.occur_in(name)), None)


def _classify_levels(candidate: Candidate) -> str | None:
    """The characteristic whose terms at least two levels and half of the rows hold."""
    if candidate.schema.type != "category" or candidate.distinct_count > _MAX_LEVEL_COUNT:
        return None
    counts = candidate.code_counts[1 + len(candidate.numbers) :]
    levels = set(candidate.strings) - {"u", "x", "unknown", "other"}
    if levels in ({"m", "f"}, {"м", "ж"}) and not _SCHEDULE.occur_in(candidate.name):
        return "sex"
    token_sets = [set(tokenize_text(text)) for text in candidate.strings]
    for characteristic, terms in _LEVELS_BY_CHARACTERISTIC.items():
        matches = [tokens & terms.words for tokens in token_sets]
        found = set[str]().union(*matches)
        row_count = sum(count for count, match in zip(counts, matches, strict=True) if match)
        if len(found) > 1 and found - _AMBIGUOUS_LEVELS and 2 * row_count > counts.sum():
            return characteristic
    return None
