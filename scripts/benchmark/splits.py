"""Train/test splits on disk, and the scores that finmr and each peer give to their test rows.

A split is a directory with `train.parquet` and `test.parquet`, so every program reads the same
rows and columns. The peers' scores are cached in it, and finmr's never are.
"""

import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import finmr
from scripts.benchmark.peer_environments import CACHE_DIRECTORY, prepare_interpreter

SPLIT_DIRECTORY = CACHE_DIRECTORY / "splits"
LABEL_COLUMN = "is_event"
PEER_DIRECTORY = Path(__file__).parent / "peers" / "accuracy"
PEER_SCRIPTS = {
    path.stem.removeprefix("fit_"): path for path in sorted(PEER_DIRECTORY.glob("fit_*.py"))
}


@dataclass(frozen=True)
class Predictions:
    """The test rows' scores by model name, and the CPU time of fitting all those models."""

    scores: dict[str, np.ndarray]
    cpu_seconds: float


def compute_digest(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:12]


def write_split(features: pd.DataFrame, labels: np.ndarray, seed: int, directory: Path) -> None:
    """Write a stratified 80/20 split. `directory` appears only when both files are complete."""
    table = features.assign(**{LABEL_COLUMN: labels})
    train, test = train_test_split(table, test_size=0.2, stratify=labels, random_state=seed)
    directory.parent.mkdir(parents=True, exist_ok=True)
    temporary_directory = Path(tempfile.mkdtemp(dir=directory.parent))
    train.to_parquet(temporary_directory / "train.parquet", index=False)
    test.to_parquet(temporary_directory / "test.parquet", index=False)
    temporary_directory.rename(directory)


def read_test_rows(split: Path) -> pd.DataFrame:
    return pd.read_parquet(split / "test.parquet")


def predict_with_finmr(split: Path, models: Sequence[str] | None) -> Predictions:
    """Score with each model of one run, and under `default` with the model that `predict` uses."""
    test = read_test_rows(split)
    features = test.drop(columns=LABEL_COLUMN)
    model_options: dict[str, Any] = {"models": list(models)} if models else {}
    with tempfile.TemporaryDirectory() as directory:
        start_seconds = sum(os.times()[:4])
        run = finmr.run(
            split / "train.parquet",
            LABEL_COLUMN,
            positive=1,
            # Without test rows, finmr would hold out a fifth of the rows that the peers train on.
            test=split / "test.parquet",
            # The peers get every column, so finmr must not exclude any, such as a protected one.
            use=list(features),
            output=Path(directory, "run"),
            database=Path(directory, "results.db"),
            **model_options,
        )
        cpu_seconds = sum(os.times()[:4]) - start_seconds
        # Score every test row, because the summary's AUC may come from a sample of them.
        scores = {
            model or "default": run.predict(features, model=model)["probability"].to_numpy()
            for model in (None, *run.summary["models"])
        }
    return Predictions(scores, cpu_seconds)


def predict_with_peer(
    peer: str, splits: Sequence[Path], base_interpreter: str | None = None
) -> list[Predictions]:
    """Return the peer's predictions for each split, and fit it only where none are cached."""
    script = PEER_SCRIPTS[peer]
    digest = compute_digest(script.read_bytes(), (PEER_DIRECTORY / "protocol.py").read_bytes())
    output_paths = [split / f"{peer}-{digest}.json" for split in splits]
    if missing_paths := [path for path in output_paths if not path.exists()]:
        command = [prepare_interpreter(peer, base_interpreter), script, *missing_paths]
        # Idle OpenMP threads spin, which would inflate the peer's CPU time.
        if subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}).returncode:
            raise SystemExit(f"The peer {peer} failed.")
    outputs = (json.loads(path.read_bytes()) for path in output_paths)
    return [
        Predictions({peer: np.array(output["scores"])}, output["cpu_seconds"]) for output in outputs
    ]
