"""The dynamic nearest neighbour classifier, D1-NN (paper 1)."""

from finmr.estimators.neighbours.rows import ReferenceRows
from finmr.models.neighbours import NeighboursPredictor
lazy from finmr.estimators.neighbours.d1nn_search import D1nnSearch


class D1nnPredictor(NeighboursPredictor):
    def _build_search(self, rows: ReferenceRows) -> D1nnSearch:
        # Weights of evidence share one unit, so D1-NN is more accurate without its own scaling.
        return D1nnSearch(rows, min_span=2, k=1, scale=False)
