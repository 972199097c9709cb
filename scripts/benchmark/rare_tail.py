"""Compare predicted and true default probabilities in the far tail of a feature.

Run it from the project's root: python -m scripts.benchmark.rare_tail

The table has 200,000 loans with an event rate of 0.7%. About 0.1% of them have x > 3.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

from scripts.benchmark.markdown import print_markdown_table
from scripts.benchmark.splits import (
    PEER_SCRIPTS,
    SPLIT_DIRECTORY,
    predict_with_finmr,
    predict_with_peer,
    read_test_rows,
    write_split,
)

ROW_COUNT = 200_000
TAIL_THRESHOLD = 3


def compute_true_probabilities(features: pd.DataFrame) -> np.ndarray:
    return expit(-6.5 + 1.7 * features["x"] - 0.6 * features["z"]).to_numpy()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--models", nargs="+", default=["lr", "additive"])
    parser.add_argument("--peers", nargs="*", choices=PEER_SCRIPTS, default=["lightgbm"])
    options = parser.parse_args(arguments)

    split = SPLIT_DIRECTORY / f"rare-tail-{options.seed}"
    if not split.exists():
        rng = np.random.default_rng(options.seed)
        features = pd.DataFrame(rng.normal(size=(ROW_COUNT, 2)).round(3), columns=["x", "z"])
        labels = rng.binomial(1, compute_true_probabilities(features))
        write_split(features, labels, options.seed, split)

    scores = predict_with_finmr(split, options.models).scores
    for peer in options.peers:
        scores |= predict_with_peer(peer, [split])[0].scores
    test = read_test_rows(split)
    is_tail = (test["x"] > TAIL_THRESHOLD).to_numpy()
    expected = compute_true_probabilities(test)[is_tail].mean()
    means = {model: values[is_tail].mean() for model, values in scores.items()}
    print_markdown_table(
        [f"{is_tail.sum()} test rows with x > {TAIL_THRESHOLD}", "Mean probability", "Over true"],
        ([model, f"{mean:.3f}", f"{mean / expected:.2f}"] for model, mean in means.items()),
    )


if __name__ == "__main__":
    main()
