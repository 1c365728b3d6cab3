"""Compares one of PyOD's ensembles built from farout's detectors with one built from PyOD's."""

import numpy as np

import farout


def assert_same_ensembles(build, supervised=False):
    """`build(KNN, LOF)` makes the ensemble from the two classes."""
    from pyod.models.knn import KNN
    from pyod.models.lof import LOF

    rows, queries = np.split(np.random.default_rng(3).standard_t(3, (150, 6)), [120])
    labels = [(np.abs(rows).max(axis=1) > 4).astype(int)] if supervised else []
    answers = []
    for classes in ((farout.KNN, farout.LOF), (KNN, LOF)):
        np.random.seed(0)  # SUOD's projections take no seed
        model = build(*classes).fit(rows, *labels)
        answers.append(
            [
                model.decision_scores_,
                model.labels_,
                model.decision_function(queries),
                model.predict(queries),
            ]
        )
    assert 0 < answers[0][1].sum() < len(rows)
    for ours, theirs in zip(*answers, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)
