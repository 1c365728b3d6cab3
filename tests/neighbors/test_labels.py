"""How classify reads its two tables: matching their columns, and keeping labels as text."""

import csv
import io
import json

import pytest

TRAIN = "name,x,kind,y,class\na,0,u,0,cat\nb,10,u,0,dog\nc,0,v,10,emu\n"


@pytest.fixture
def classify(farout, write, tmp_path):
    """Gives the finished process, with its `labels` and `stats` if it succeeded."""

    def run(queries, train, *words, status=0):
        paths = [
            write(t, n) if isinstance(t, str) else t for t, n in [(queries, "q"), (train, "t")]
        ]
        stats = tmp_path / "stats"
        words = ["-k", 1, "--label", "class", *words, "--stats", stats, "--device", "cpu"]
        done = farout("classify", paths[0], "--train", paths[1], *words, status=status)
        if status == 0:
            done.labels = [row["label"] for row in csv.DictReader(io.StringIO(done.stdout))]
            done.stats = json.loads(stats.read_text())
        return done

    return run


def test_columns_are_matched_by_name(classify):
    done = classify("y,extra,name,x\n1,99,p,9\n9,99,q,1\n", TRAIN, "--id", "name")
    assert done.stdout == "row,label,name\n0,dog,p\n1,emu,q\n"
    assert "accuracy" not in done.stats
    assert "q has no column 'y', which" in classify("x,z\n1,2\n", TRAIN, status=1).stderr
    assert "several are named 'x'" in classify("x,x,y\n1,2,3\n", TRAIN, status=1).stderr
    assert "line 3, column y: 'oops'" in classify("x,y\n1,2\n3,oops\n", TRAIN, status=1).stderr


@pytest.mark.parametrize("words", [["--label", 0], ["--names", "class,x,y"]])
def test_without_headers_the_input_may_lack_the_label(classify, words):
    train = "5,0,0\n6,10,0\n7,0,10\n"
    assert classify("9,1\n1,9\n", train, *words).labels == ["6", "7"]
    assert classify("6,9,1\n5,1,9\n", train, *words).stats["accuracy"] == 0.5
    assert "has 4 columns, but" in classify("1,2,3,4\n", train, *words, status=1).stderr


def test_a_new_category_is_as_far_from_every_known_one(classify):
    train = "x,kind,class\n0,u,cat\n0.9,v,dog\n"
    queries = "kind,x\nv,0\nw,0.4\nw,0.5\n"
    assert classify(queries, train, "--categorical", "kind").labels == ["dog", "cat", "dog"]


def test_gaps_in_the_input(classify):
    queries = "x,y\n,9\n9,0\n"
    done = classify(queries, TRAIN)
    assert done.stdout == "row,label\n1,dog\n"
    assert "q: dropped 1 of 2 rows" in done.stderr
    assert classify(queries, TRAIN, "--missing", "mean").labels == ["emu", "dog"]
    assert "q, row 0, column x" in classify(queries, TRAIN, "--missing", "error", status=1).stderr


def test_either_table_may_be_a_store(classify, farout, write, tmp_path):
    queries = "x,y,kind,class\n9,1,u,dog\n1,9,w,cat\n0,4.9,v,emu\n"
    cleaning = ["--categorical", "kind", "--scale", "minmax"]
    expected = classify(queries, TRAIN, *cleaning)
    assert expected.labels == ["dog", "emu", "emu"]
    stores = [tmp_path / "q.farout", tmp_path / "t.farout"]
    for text, store in zip([queries, TRAIN], stores, strict=True):
        farout("prepare", write(text), *cleaning, "--id", "class", "--shuffle", 1, "-o", store)
    for done in [classify(queries, stores[1]), classify(stores[0], TRAIN, *cleaning)]:
        assert (done.stdout, done.stats["accuracy"]) == (expected.stdout, 2 / 3)
    assert "not prepared with column x" in classify(*stores, "--label", "x", status=2).stderr


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "7", "1.10", "1.1"],
        ["6636090334814214529", "6636090334814214530"],
        ["None", "NA", "naïve, quoted"],
    ],
)
def test_labels_keep_their_text(classify, labels):
    table = "x,class\n" + "".join(f'{x},"{label}"\n' for x, label in enumerate(labels))
    done = classify(table, table)
    assert (done.labels, done.stats["accuracy"]) == (labels, 1)


def test_tied_text_labels_go_by_their_bytes(classify):
    train = "x,class\n-1,B\n1,A\n"
    assert [classify("x\n0\n", train, "-k", k).labels for k in (1, 2)] == [["B"], ["A"]]


def test_accuracy_counts_the_rows_that_have_a_label(classify):
    done = classify("x,class\n0,1.0\n0,\n0,NA\n9,2\n9,1\n9,3\n", "x,class\n0,1\n9,2\n")
    assert (done.stats["labelled_rows"], done.stats["labels"]) == (4, ["1", "2", "3"])
    assert done.stats["confusion"] == [[1, 1, 0], [0, 1, 0], [0, 1, 0]]
    assert "accuracy 50.00%: 2 of 4 labelled rows" in done.stderr
    assert "  1  1  0  1\n" in done.stderr


def test_thousands_of_classes(classify):
    table = "x,class\n" + "".join(f"{x},c{x}\n" for x in range(3000))
    done = classify(table, table)
    assert (done.labels, done.stats["accuracy"]) == ([f"c{x}" for x in range(3000)], 1)
    assert "confusion" not in done.stats


@pytest.mark.parametrize(
    ("train", "words", "status", "cause"),
    [
        ("x,class\n0,a\n1,\n", [], 1, "t, row 1, column class: the label is missing"),
        ("x,class\n0,1\n1,2\n2,NA\n", [], 1, "t, row 2, column class: the label is missing"),
        ("x,class\n0,a\n1,b\n", ["-k", 3], 1, "k is 3, but"),
        ("x,class\n0,a\n1,b\n", ["-k", 2, "--select-k"], 1, "k is 2, but"),
        ("x,y\n0,1\n", [], 2, "has no column 'class'"),
        ("x,y,class\n0,1,a\n", ["--label", "y,class"], 2, "--label takes one column"),
    ],
)
def test_refusals(classify, train, words, status, cause):
    assert cause in classify("x\n0\n", train, *words, status=status).stderr


def test_a_label_is_needed_and_the_training_table_never_overwritten(farout, classify, write):
    assert "needs --label" in farout("classify", write(TRAIN), status=2).stderr
    train = write(TRAIN, "train.csv")
    classify("x,y\n0,0\n", train, "-o", train, status=2)
    assert train.read_text() == TRAIN
