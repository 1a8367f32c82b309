"""Learn from a few rows, and read what was learned."""

import fasttd as td


def learn(rows, **options):
    return td.learn_from(rows, **{"alpha": 1, "gamma": 1, "passes": 5} | options)


def table(result):
    return result.q.to_series().dropna().to_dict()
