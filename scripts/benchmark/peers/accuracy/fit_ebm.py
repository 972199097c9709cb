"""InterpretML's explainable boosting machine with its default parameters, in one process."""

from interpret.glassbox import ExplainableBoostingClassifier
from protocol import run_peer

# The CPU time of worker processes would not be counted.
run_peer(ExplainableBoostingClassifier(n_jobs=1).fit)
