"""A pytest plugin that runs another project's tests with farout's classes in place of its own.

It counts a test only if that used one of farout's classes. The run succeeds if some test passed,
and every failure has one of the causes below."""

import importlib
import re
from collections import Counter

import pytest
from sklearn.utils import all_estimators

import farout
from farout._estimator import Estimator

CLASSES = {
    "sklearn": {
        "sklearn.neighbors": [
            "NearestNeighbors",
            "KNeighborsClassifier",
            "KNeighborsTransformer",
            "RadiusNeighborsTransformer",
        ]
    },
    "pyod": {"pyod.models.knn": ["KNN"], "pyod.models.lof": ["LOF"]},
}
# The first pattern that matches "test: exception: message" names a failure's cause.
CAUSES = {
    "metric='precomputed'": r"metric must be .* not 'precomputed'",
    "a callable or a DistanceMetric as the metric": r"metric must be .* not <",
    "another metric that farout lacks": r"metric must be .* not '|^test_nan_euclidean",
    "p below 1": r"p must be a number from 1|^test_neighbors_minkowski_semimetric",
    "a Mahalanobis matrix that is not positive semidefinite": r"VI must be positive",
    "an array of radii": r"radius must be .* not array",
    "a tree or an estimator as X": r"^test_unsupervised_inputs.*NearestNeighbors",
    # Without KNeighborsMixin as a base, the classifier is given the radius as its n_neighbors.
    "private attributes and base classes": r"'_fit_method'|agnosticity.*n_neighbors is (500|1000),",
    "wants radius neighbours in the order of the rows": r"^test_k_and_radius_neighbors_(dup|train)",
    "wants an error or a warning where farout answers": (
        r"^test_(metric_params_interface|neighbors_metrics|neighbors_validate_parameters"
        r"|predict_sparse_ball_kd_tree|radius_neighbors_sort_results)\b.*DID NOT"
    ),
    "wants an error's exact words": r"Regex pattern did not match",
}
UNEXPLAINED = "failed: UNEXPLAINED"

counts = Counter()
used = set()


def pytest_addoption(parser):
    parser.addoption("--substitute", choices=CLASSES, required=True, help="whose classes")


def record_use(name):
    original = getattr(Estimator, name)

    def method(self, *arguments, **keywords):
        used.add(type(self))
        return original(self, *arguments, **keywords)

    setattr(Estimator, name, method)


def pytest_configure(config):
    all_estimators()  # imports DBSCAN and the like first, so that they keep the original classes
    for module, names in CLASSES[config.option.substitute].items():
        for name in names:
            setattr(importlib.import_module(module), name, getattr(farout, name))
    for name in ("_set_parameters", "_validate", "_check_fit"):
        record_use(name)


def pytest_runtest_logstart():
    used.clear()


def failure(item, error):
    text = f"{item.name}: {error.typename}: {error.value}"
    for cause, pattern in CAUSES.items():
        if re.search(pattern, text, re.DOTALL):
            return f"failed: {cause}"
    return f"{UNEXPLAINED} {text[:200]!r}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed:
        counts[failure(item, call.excinfo)] += 1
    elif report.skipped:
        counts["not applicable: skipped by the test itself"] += 1
    elif report.when == "call":
        counts["passed" if used else "not applicable: uses none of farout's classes"] += 1
    return report


def pytest_sessionfinish(session, exitstatus):
    explained = counts["passed"] and not any(key.startswith(UNEXPLAINED) for key in counts)
    if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        session.exitstatus = pytest.ExitCode.OK if explained else pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    project = importlib.import_module(config.option.substitute)
    print(f"\n{project.__name__} {project.__version__}'s tests, on farout {farout.__version__}:")
    for outcome, count in sorted(counts.items()):
        print(f"{count:6} {outcome}")
