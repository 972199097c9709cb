"""LightGBM with its default parameters."""

from lightgbm import LGBMClassifier
from protocol import run_peer

run_peer(LGBMClassifier(verbose=-1).fit)
