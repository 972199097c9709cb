"""Print a run's population and split."""

from finmr.cli.display import print_line, print_table
lazy from finmr.runs.summary import DataSummary

_EVENT_RULE_EXPLANATIONS = {
    "option": "",
    "name": " (by its name or the column's; --positive changes it)",
    "rarity": " (the rarer label; --positive changes it)",
}


def print_population(summary: DataSummary) -> None:
    rows, explanation = summary["rows"], _EVENT_RULE_EXPLANATIONS[summary["event_rule"]]
    print_line(f"\nThe event is {summary['target']} = {summary['positive']}{explanation}.")
    print_line(
        f"{rows['read']:,} rows: {rows['train']:,} training, {rows['validation']:,} validation, "
        f"{rows['test']:,} test, {rows['rejected']:,} rejected"
        + (f", {rows['excluded']:,} excluded." if rows["excluded"] else ".")
    )
    if rows["excluded"]:
        print_table(
            ["step", "removed", "remaining"],
            [
                [f"{s['type']}: {s['reason']}", f"{s['row_count']:,}", f"{s['remaining_count']:,}"]
                for s in summary["waterfall"]
            ],
        )
    if summary["rejected"]:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in summary["rejected"].items())
        print_line(f"Rejected ({reasons}): rejected.csv has each one's file and line.")
    if summary["test_from"]:
        print_line(f"The test rows are those from {summary['test_from']} on.")
    if group := summary["group"]:
        scope = "partition" if group["group_count"] is None else "training or validation fold"
        print_line(f"Rows with the same {group['column']} are kept in one {scope}.")
        if group["group_count"] is not None:
            print_line(
                f"{group['shared_group_count']:,} of its {group['group_count']:,} values occur "
                f"both in the test rows ({group['shared_test_row_count']:,} of them) and in others."
            )
    if immature := [entry["period"] for entry in summary["vintages"] or () if entry["is_immature"]]:
        print_line(
            f"Immature vintages, by their low event rate: {', '.join(immature)}. "
            "--outcome-window excludes loans too young to have defaulted."
        )
