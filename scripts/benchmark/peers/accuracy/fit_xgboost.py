"""XGBoost with its default parameters and native categorical splits."""

from protocol import run_peer
from xgboost import XGBClassifier

run_peer(XGBClassifier(enable_categorical=True).fit)
