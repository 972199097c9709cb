"""The command line of every accuracy peer: python fit_PEER.py OUTPUT...

The directory of each OUTPUT has `train.parquet` and `test.parquet`, whose last column is the 0/1
label. OUTPUT is JSON with `cpu_seconds` and `scores`, one for each test row in order. Peers may
run on Python 3.13.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd


def read_split(directory):
    """Return the training features, the training labels and the test features."""
    train, test = (pd.read_parquet(directory / f"{name}.parquet") for name in ("train", "test"))
    labels = train.iloc[:, -1].to_numpy()
    # LightGBM and XGBoost reject some characters in column names.
    names = [f"x{index}" for index in range(train.shape[1] - 1)]
    train, test = (table.iloc[:, :-1].set_axis(names, axis=1) for table in (train, test))
    for name in get_categorical_names(train):
        train[name] = train[name].astype("str").astype("category")
        # A category that the training rows lack becomes a missing value.
        categories = test[name].astype("str").astype("category")
        test[name] = categories.cat.set_categories(train[name].cat.categories)
    return train, labels, test


def run_peer(fit_model, preprocess=lambda features: features):
    """Call `fit_model(features, labels)`, which must return an object with `predict_proba`."""
    for output_path in map(Path, sys.argv[1:]):
        print(f"Writing {output_path}", file=sys.stderr)
        train, labels, test = read_split(output_path.parent)
        start_time = time.process_time()
        model = fit_model(preprocess(train), labels)
        cpu_seconds = time.process_time() - start_time
        scores = model.predict_proba(preprocess(test))[:, 1].tolist()
        temporary_path = output_path.with_suffix(".partial")
        temporary_path.write_text(json.dumps({"cpu_seconds": cpu_seconds, "scores": scores}))
        temporary_path.rename(output_path)


def get_categorical_names(features):
    return list(features.select_dtypes(exclude="number"))
