from finmr.estimators.jungle.classifier import WeightedDecisionJungle


def create_jungle(**parameters):
    return WeightedDecisionJungle(**{"n_dags": 8, "random_state": 0} | parameters)
