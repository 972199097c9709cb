"""Names and contact details. They identify a person even when they repeat."""

import re

from finmr.encoding.screening.candidate import Candidate
from finmr.encoding.screening.identifiers import MAX_LOW_CARDINALITY
from finmr.encoding.screening.names import CUSTOMER, GROUPING, ColumnName, Terms, tokenize_text
from finmr.spec.exclusions import DropReason, Exclusion

_MAX_PROBE_COUNT = 200
_MAX_PROBE_LENGTH = 200
_MIN_PHONE_NUMBER = 1e6
_MAX_BAND_COUNT = 100
_MAX_ROWS_PER_PERSON = 30

_NAMES, _EMAILS, _ADDRESSES = "names", "e-mail addresses", "street addresses"
_NUMBERS = "phone, account or identity numbers"

_STREET = (
    r"\b(?:st|street|rd|road|ave|avenue|lane|ln|drive|dr|blvd|boulevard|way|court|ct|place|close"
    r"|terrace|apt|suite|box|rue|chemin|calle|avenida|via|viale|piazza|rua|ul|ulica|ул|улица)\b"
    r"|(?:strasse|str|weg|gasse|platz|allee|straat|laan|gatan|vägen|vej)\b|[路街].*号"
)
# These search normalized strings.
_PATTERN_BY_DETAIL = {
    _EMAILS: r"[^\s@]@[\w-]+\.\w",
    _NUMBERS: r"^(?:\+|[a-z]{2}(?=(?: ?\d){14}))?(?:[ ()./-]{0,2}\d){9,}(?: ?x\d+)?$"
    r"|^(?!19|20)\d{4}[ -]\d{4}$",
    _ADDRESSES: rf"^(?=.*\d)(?=.*(?:{_STREET}))",
}
_SUFFIXES_BY_DETAIL = {
    _NAMES: Terms(
        """firstname lastname fullname middlename givenname familyname maidenname forename surname
        username login fname lname vorname nachname familienname kundenname prenom apellido
        apellidos cognome sobrenome voornaam achternaam imie nazwisko фио фамилия""",
        "姓名 氏名 名前 성명 이름",
    ),
    _EMAILS: Terms("email mail courriel correo emailaddress", "邮箱"),
    _NUMBERS: Terms(
        """phone phoneno phonenumber telephone tel mobile mobileno mobilenumber cellphone msisdn fax
        handy telefon telefono telefone celular ssn iban passport passportno passportnumber dni cpf
        pesel nationalid телефон паспорт""",
        "telefonnummer 电话 手机 手机号 身份证 身份证号",
    ),
    _ADDRESSES: Terms(
        """address addr addressline street adresse anschrift strasse direccion domicilio indirizzo
        endereco adres адрес""",
        "地址 住所",
    ),
}
_NAME = Terms("name nom nombre nome naam имя")
_NOT_A_PERSON = Terms(
    """title job profession purpose type category description status vehicle car brand company
    bank school university country plan program segment beruf ort stadt ville"""
)
_ORGANIZATION_WORDS = Terms(
    """ltd limited inc llc llp plc corp co company gmbh ag kg sa sarl srl spa bv bank motors motor
    auto autos autohaus cars garage group services store finance credit county city branch"""
).words
_GIVEN_NAMES = Terms(
    """james john robert michael william david richard joseph thomas charles daniel matthew mark
    paul andrew peter george kevin brian steven jack oliver harry mary patricia jennifer linda
    elizabeth barbara susan jessica sarah karen nancy lisa emily emma olivia sophie laura anna anne
    maria julia alice jane hans klaus jurgen stefan andreas wolfgang lukas ursula monika petra
    sabine jean pierre michel philippe nicolas marie nathalie isabelle jose juan carlos luis antonio
    manuel francisco javier miguel pedro joao ana carmen lucia giuseppe giovanni marco francesco
    giulia jan piotr krzysztof katarzyna ivan olga elena mohammed muhammad ahmed ali omar fatima
    mehmet rahul amit priya raj wei иван александр сергей дмитрий андрей алексей елена ольга анна
    наталья мария татьяна"""
).words
# Names in these scripts have no spaces. The last character of a locality gives its type.
_CJK_NAME = r"[\u4e00-\u9fff\uac00-\ud7a3]{3,5}(?<![市区县県省町村镇业業시구군동])"
_CHINESE_SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩冯邓曹"


def find_personal_data(candidate: Candidate) -> Exclusion | None:
    detail = _classify_values(candidate) or _classify_name(candidate)
    return Exclusion(DropReason.PERSONAL_DATA, detail) if detail else None


def _classify_name(candidate: Candidate) -> str | None:
    """A flag named `phone`, or the years at an `address`, is not personal data."""
    name = candidate.name
    if candidate.distinct_count <= MAX_LOW_CARDINALITY:
        return None
    if candidate.schema.type != "category":
        is_long = candidate.is_integer and candidate.numbers[-1] >= _MIN_PHONE_NUMBER
        return _NUMBERS if is_long and _SUFFIXES_BY_DETAIL[_NUMBERS].match_suffix(name) else None
    if _NAME.match_whole(name) or (_has_person_name_label(name) and not GROUPING.occur_in(name)):
        return _NAMES
    return next((key for key, t in _SUFFIXES_BY_DETAIL.items() if t.match_suffix(name)), None)


def _has_person_name_label(name: ColumnName) -> bool:
    """Such as `customer_name` or `nombre_cliente`, but not `name_client_type`."""
    text = "".join(token for token in name.tokens if token not in {"de", "del", "du", "of"})
    return any(
        text.removesuffix(word) in CUSTOMER.words or text.removeprefix(word) in CUSTOMER.words
        for word in _NAME.words
        if word in text
    )


def _classify_values(candidate: Candidate) -> str | None:
    strings = candidate.strings
    if not strings or candidate.schema.type == "date":
        return None
    stride = len(strings) // _MAX_PROBE_COUNT + 1
    probes = [text[:_MAX_PROBE_LENGTH] for text in strings[::stride]]
    has_few_values = len(strings) <= MAX_LOW_CARDINALITY or (
        len(strings) <= _MAX_BAND_COUNT and candidate.rows_per_value > _MAX_ROWS_PER_PERSON
    )
    if has_few_values or GROUPING.occur_in(candidate.name):
        # Bands, a few long codes or a branch's address are not personal. An e-mail address is.
        has_emails = 2 * sum("@" in text for text in probes) > len(probes)
        return _EMAILS if has_emails and _match_probes(_EMAILS, probes) else None
    for detail in _PATTERN_BY_DETAIL:
        if _match_probes(detail, probes):
            return detail
    is_name = not _NOT_A_PERSON.occur_in(candidate.name) and _are_person_names(candidate, probes)
    return _NAMES if is_name else None


def _match_probes(detail: str, probes: list[str]) -> bool:
    pattern = re.compile(_PATTERN_BY_DETAIL[detail])
    return sum(pattern.search(text) is not None for text in probes) >= 0.3 * len(probes)


def _are_person_names(candidate: Candidate, probes: list[str]) -> bool:
    token_sets = [set(tokenize_text(text)) for text in probes]
    if sum(not _ORGANIZATION_WORDS.isdisjoint(tokens) for tokens in token_sets) > 0.1 * len(probes):
        return False
    if sum(not _GIVEN_NAMES.isdisjoint(tokens) for tokens in token_sets) >= 0.15 * len(probes):
        return max(map(len, token_sets)) <= 6
    if 2 * sum(2 <= len(t) <= 3 and t[0] in _CHINESE_SURNAMES for t in probes) > len(probes):
        return True
    # Cities and occupations often have one word. Full names have two to four, and few rows each.
    word = r"(?:[^\W\d_]{2}[\w'.-]*|[^\W\d_][.'][\w-]*)"
    pattern = re.compile(rf"{word}(?:,? {word}){{1,3}}|{_CJK_NAME}")
    # One spelling for the whole column: capitalized, or exported in lower case.
    initial_cases = {text[0].islower() for text in candidate.column.strings}
    return (
        sum(pattern.fullmatch(text) is not None for text in probes) >= 0.95 * len(probes)
        and candidate.distinct_count > 50
        and candidate.rows_per_value <= _MAX_ROWS_PER_PERSON
        and len(initial_cases) == 1
    )
