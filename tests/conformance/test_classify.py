"""Classification on every device: scikit-learn's answers, and the same bytes under any budget."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier

from unfused import cdist

pytestmark = pytest.mark.both_filters


@pytest.fixture
def classify(backend):
    """Takes arrays whose last column is the label, and gives the labels and the statistics."""

    def run(queries, train, **options):
        queries, train = np.asarray(queries, float), np.asarray(train, float)
        found = backend.run("classify", queries, train=train, label=train.shape[1] - 1, **options)
        assert np.array_equal(found.columns["row"], np.arange(len(queries)))
        return list(map(int, found.columns["label"])), found.stats

    return run


def blobs(seed, rows, columns=5):
    """Overlapping classes, whose labels are in another order as text than as numbers."""
    random = np.random.default_rng(seed)
    classes = random.integers(4, size=rows)
    values = random.normal(size=(rows, columns)) + np.eye(4, columns)[classes]
    return np.column_stack([values, np.array([-3, 2, 9, 10])[classes]])


@pytest.mark.parametrize(
    ("k", "weights", "metric"),
    [
        (4, "uniform", "euclidean"),
        (7, "distance", "euclidean"),
        (6, "uniform", "manhattan"),
        (5, "distance", "cosine"),
    ],
)
def test_as_scikit_learn(classify, k, weights, metric):
    train, test = blobs(0, 1500), blobs(1, 400)
    model = KNeighborsClassifier(k, weights=weights, metric=metric).fit(train[:, :-1], train[:, -1])
    expected = model.predict(test[:, :-1])
    labels, stats = classify(test, train, k=k, weights=weights, metric=metric)
    assert labels == expected.tolist()
    assert stats["accuracy"] == np.mean(expected == test[:, -1])
    assert stats["labels"] == ["-3", "2", "9", "10"]
    assert stats["confusion"] == confusion_matrix(test[:, -1], expected).tolist()


def test_tied_neighbours_go_by_row_and_tied_votes_by_label(classify):
    train = [[-1, 2], [1, 1]]
    assert classify([[0]], train, k=1)[0] == [2]
    assert classify([[0]], train, k=2)[0] == [1]
    assert classify([[0]], train, k=2, weights="distance")[0] == [1]


def test_neighbours_at_distance_0_alone_have_weight(classify):
    train = np.array([[0, 7], [0, 8], [0, 8], [1e-9, 7], [1e-9, 7]])
    model = KNeighborsClassifier(5, weights="distance").fit(train[:, :1], train[:, 1])
    assert classify([[0], [1]], train, weights="distance")[0] == [8, 7]
    assert model.predict([[0], [1]]).tolist() == [8, 7]


def test_the_balloons_of_nikam_and_meshram(classify):
    """All 16 rows of four values that are 1 or 2, in class 1 if the last two are both 1."""
    rows = [[*(1 + (n >> b & 1) for b in (3, 2, 1, 0)), 2 if n & 3 else 1] for n in range(16)]
    test = [rows[n] for n in (4, 5, 8, 9)]
    train = [row for row in rows if row not in test]
    for more in [{}, {"categorical": "0-3"}]:
        labels, stats = classify(test, train, k=3, **more)
        assert (labels, stats["accuracy"]) == ([1, 2, 1, 2], 1)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_select_k_is_leave_one_out(classify, weights):
    train, test = blobs(2, 300), blobs(3, 50)
    distances = cdist(train[:, :-1], train[:, :-1])
    np.fill_diagonal(distances, 1e9)
    models = [
        KNeighborsClassifier(k, weights=weights, metric="precomputed").fit(distances, train[:, -1])
        for k in range(1, 26)
    ]
    shares = [np.mean(model.predict(distances) == train[:, -1]) for model in models]
    labels, stats = classify(test, train, select_k="yes", weights=weights)
    assert (stats["leave_one_out"], stats["k"]) == (shares, np.argmax(shares) + 1)
    assert labels == models[stats["k"] - 1].predict(cdist(test[:, :-1], train[:, :-1])).tolist()


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("choice", [{"k": 4}, {"k": 9, "select_k": "yes"}])
def test_without_a_training_table_the_other_rows_vote(backend, write, weights, choice):
    table = blobs(6, 300)
    table[::7, -1] = np.nan
    rows = np.flatnonzero(~np.isnan(table[:, -1]))
    values, given = table[rows, :-1], table[rows, -1]
    options = {"label": 5, "weights": weights, **choice}
    found = backend.run("classify", table, **options)
    model = KNeighborsClassifier(found.stats["k"], weights=weights).fit(values, given)
    shares = model.predict_proba(None)  # of each training row, by the others
    expected = model.classes_[shares.argmax(1)]
    assert list(found.columns) == ["row", "label", "given", "agreement"]
    assert found["row"].tolist() == rows.tolist()
    assert list(map(int, found["label"])) == expected.tolist()
    assert list(map(int, found["given"])) == given.tolist()
    own = shares[given[:, None] == model.classes_]
    np.testing.assert_allclose(found["agreement"], own, rtol=1e-12)
    assert found.stats["confusion"] == confusion_matrix(given, expected).tolist()
    if "select_k" in choice:
        assert found.stats["accuracy"] == max(found.stats["leave_one_out"])

    path = write(table[rows], "table.npy")
    assert backend.run("classify", path, train=path, **options)["label"] == found["label"]


def test_the_other_rows_vote_beyond_the_budget(backend):
    table = blobs(7, 20000, 3).round(1)
    table[::9, -1] = np.nan
    found = backend.run("classify", table, label=3, k=6, **backend.tight)
    assert found.stats["spilled_bytes"] > 0 or not backend.is_cpu
    rows = np.flatnonzero(~np.isnan(table[:, -1]))
    assert np.array_equal(found["row"], rows)
    table = table[rows]
    for at in range(0, len(rows), 500):
        distances = cdist(table[[at], :-1], table[:, :-1])[0]
        distances[at] = np.inf
        near = np.flatnonzero(distances <= np.partition(distances, 5)[5])
        voters = table[near[np.argsort(distances[near], kind="stable")[:6]], -1]
        classes, votes = np.unique(voters, return_counts=True)
        assert int(found["label"][at]) == classes[np.argmax(votes)]
        assert found["agreement"][at] == np.mean(voters == table[at, -1])


def test_many_ties_beyond_the_budget(classify, backend):
    train, test = blobs(4, 40000, 3).round(1), blobs(5, 12000, 3).round(1)
    labels, stats = classify(test, train, k=6)
    tight, spilled = classify(test, train, k=6, **backend.tight)
    assert (tight, spilled["confusion"]) == (labels, stats["confusion"])
    assert spilled["spilled_bytes"] > 0 or not backend.is_cpu
    for row in range(0, len(test), 200):
        nearest = np.argsort(cdist(test[[row], :-1], train[:, :-1])[0], kind="stable")[:6]
        classes, votes = np.unique(train[nearest, -1], return_counts=True)
        assert labels[row] == classes[np.argmax(votes)]
