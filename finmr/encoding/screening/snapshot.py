"""Tables that were extracted after the loans had run, and their servicing columns.

Balances and payments are valid features in a table of the state at the decision. They are excluded
only after other columns have shown that the table holds a later state.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from finmr.encoding.screening.candidate import Candidate
from finmr.encoding.screening.dates import find_loan_date
from finmr.encoding.screening.names import Terms
from finmr.encoding.screening.repayment import find_repayment_columns
from finmr.encoding.screening.training_rows import TrainingRows, compute_separation
from finmr.spec.exclusions import DropReason, Exclusion

_MIN_LATER_FRACTION = 0.2
_MIN_DATE_SEPARATION = 0.75

_RECOVERY = Terms(
    """recovery recoveries recovered chargeoff chargedoff writeoff writtenoff collectionfee lgd
    netloss lossamount""",
    "abschreibung verwertung recouvre recupera recupero castigo списан взыскан 核销 回收",
)
_SERVICING = Terms(
    """payment payments pymnt pymnts pmt pay paid repaid repayment repayments prepaid prepayment
    received totalrec collected outstanding outprncp remaining balance bal upb arrears
    overdue pastdue dpd latefee latefees penalty settlement hardship forbearance closed closure
    closing payoff lastfico lastcredit defaultdate solde encours pago pagos pagado pagato mora""",
    "zahlung gezahlt getilgt tilgung restschuld saldo ruckstand rueckstand mahn paiement rembours "
    "impaye pagament pendiente betaal splat платеж платёж погашен остаток просроч "
    "还款 已还 余额 逾期",
)
# `monthly_payment` is a term of the contract, but `installments_paid` records performance.
_CONTRACT = Terms(
    """monthly scheduled schedule installment instalment down first due method type frequency
    income pti mensual mensuel mensualite""",
    "monat anzahlung auszahlung zahlungsart",
)
_PERFORMANCE = Terms("paid repaid received missed late pastdue overdue dpd remaining outstanding")
# The state at the decision, and the applicant's other or earlier credit.
_OTHER_CREDIT = Terms(
    """orig original origination initial opening application prior previous prev history hist
    bureau other existing revol revolving bc il tl tradeline mort mortgage avg totcur savings
    checking deposit within"""
)


def find_snapshot_columns(
    candidates: Mapping[str, Candidate],
    rows: TrainingRows,
    time: Candidate | None,
    one_sided_names: list[str],
) -> dict[str, Exclusion]:
    """`one_sided_names` are the columns that `find_one_sided_values` has excluded."""
    details = find_repayment_columns(candidates, rows)
    details |= dict(_find_later_dates(candidates, rows, time))
    details |= {
        name: "it is nonzero mostly for events"
        for name, candidate in candidates.items()
        if _is_recovery(candidate, rows)
    }
    # A flag that only events have can be a second label, which shows nothing about the table.
    evidence = [*(name for name in one_sided_names if len(candidates[name].numbers) > 2), *details]
    for name, candidate in candidates.items():
        if evidence and _has_servicing_name(candidate):
            details.setdefault(name, f"{evidence[0]} shows that the table is a later snapshot")
    return {name: Exclusion(DropReason.AFTER_OUTCOME, text) for name, text in details.items()}


def _has_servicing_name(candidate: Candidate) -> bool:
    name = candidate.name
    return (
        (_SERVICING.occur_in(name) or _RECOVERY.occur_in(name))
        and not _OTHER_CREDIT.occur_in(name)
        and (_PERFORMANCE.occur_in(name) or not _CONTRACT.occur_in(name))
    )


def _is_recovery(candidate: Candidate, rows: TrainingRows) -> bool:
    """With a recovery's name, weaker evidence suffices than `find_one_sided_values` needs."""
    if not _RECOVERY.occur_in(candidate.name) or _OTHER_CREDIT.occur_in(candidate.name):
        return False
    counts = rows.count_classes(np.abs(rows.get_numbers(candidate)) > 0, 2)
    non_event_fraction, event_fraction = counts[:, 1] / counts.sum(1)
    return bool(counts[1, 1] >= max(5, counts[0, 1]) and event_fraction >= 10 * non_event_fraction)


def _find_later_dates(
    candidates: Mapping[str, Candidate], rows: TrainingRows, time: Candidate | None
) -> Iterator[tuple[str, str]]:
    """A maturity date is later too, so the name or the labels must confirm the evidence."""
    if (loan_date := time or find_loan_date(candidates.values())) is None:
        return
    for name, candidate in candidates.items():
        if candidate.schema.type != "date" or candidate is loan_date:
            continue
        lags = rows.get_numbers(candidate) - rows.get_numbers(loan_date)
        if (lags > 0).sum() <= _MIN_LATER_FRACTION * np.isfinite(lags).sum():
            continue
        values, codes = np.unique(lags, return_inverse=True)
        counts = rows.count_classes(codes, len(values))
        standard_error = np.sqrt(1 / (12 * counts.sum(1).min()))
        min_separation = max(_MIN_DATE_SEPARATION, 0.5 + 4 * standard_error)
        if _has_servicing_name(candidate) or compute_separation(counts) >= min_separation:
            yield name, f"it is later than {loan_date.schema.name}"
