"""Match column names against terms, whatever their letter case, separators and accents."""

import re
import unicodedata
from dataclasses import dataclass

_MAX_NAME_LENGTH = 200
_MAX_PHRASE_TOKENS = 4


def tokenize_text(text: str) -> tuple[str, ...]:
    """`dateOfBirth_2` gives ("date", "of", "birth"). Latin letters lose their accents."""
    text = unicodedata.normalize("NFKD", text[:_MAX_NAME_LENGTH])
    text = unicodedata.normalize("NFC", re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", text))
    text = re.sub(r"(?<=[a-zа-я])(?=[A-ZА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)  # noqa: RUF001
    return tuple(re.findall(r"[^\W\d_]+", text.casefold().replace("ł", "l")))


@dataclass(frozen=True)
class ColumnName:
    """`phrases` holds each run of adjacent tokens, concatenated: `first_name` has `firstname`."""

    tokens: tuple[str, ...]
    phrases: frozenset[str]

    @staticmethod
    def from_text(text: str) -> ColumnName:
        tokens = tokenize_text(text)
        phrases = frozenset(
            "".join(tokens[start : start + length])
            for start in range(len(tokens))
            for length in range(1, _MAX_PHRASE_TOKENS + 1)
        )
        return ColumnName(tokens, phrases)

    @property
    def suffixes(self) -> list[str]:
        """The concatenation of the tokens from each index on, longest first."""
        return ["".join(self.tokens[start:]) for start in range(len(self.tokens))]


class Terms:
    """Whitespace-separated terms, spelled as `tokenize_text` returns them.

    `words` match whole tokens, or runs of tokens. `stems` match anywhere within a token, which
    suits compound words, inflections and scripts without spaces.
    """

    def __init__(self, words: str, stems: str = "") -> None:
        self.words, self.stems = frozenset(words.split()), stems.split()

    def occur_in(self, name: ColumnName) -> bool:
        text = " ".join(name.tokens)
        return not self.words.isdisjoint(name.phrases) or any(stem in text for stem in self.stems)

    def match_suffix(self, name: ColumnName) -> bool:
        last_token = "".join(name.tokens[-1:])
        return not self.words.isdisjoint(name.suffixes) or last_token.endswith(tuple(self.stems))

    def match_whole(self, name: ColumnName) -> bool:
        return "".join(name.tokens) in self.words


# Terms that several rules use.

CUSTOMER = Terms(
    """customer cust client clnt member borrower applicant debtor obligor user person holder
    cardholder accountholder counterparty party cif household kunde kunden kreditnehmer schuldner
    emprunteur cliente deudor prestatario klant klanten klient klienta kund musteri клиент клиента
    заемщик заёмщик заемщика 客户 用户 借款人 顧客 고객"""
)
# Entities that many customers share. Their codes are features, however many there are.
GROUPING = Terms(
    """zip zipcode postcode postalcode pincode plz cep codepostal codigopostal dealer dealership
    branch store shop merchant broker supplier vendor agency agent employer partner originator
    servicer seller sector industry naics sic nace mcc product region district county city town
    state neighborhood neighbourhood suburb province municipality msa tract office channel
    manufacturer make model occupation branche agence commune secteur produit sucursal oficina
    municipio ciudad comercio producto settore comune agencia loja cidade""",
    "postleitzahl handler haendler filial produkt concession concesionari филиал регион отрасл "
    "邮编 行业 网点 经销商 地区 城市 产品",
)
QUANTITY = Terms(
    """amount amt amnt sum total income salary revenue sales turnover assets liabilities equity
    debt balance bal limit value price cost fee paid payment payments pymnt principal exposure
    cents count cnt age years months mths days day month year term tenor duration maturity score
    rate ratio pct percent size population per area alter montant revenu solde duree monto importe
    ingreso ingresos edad plazo importo reddito valor renda idade bedrag kwota""",
    "betrag summe einkommen saldo umsatz anzahl laufzeit сумма доход возраст срок "
    "金额 收入 余额 年龄",
)
