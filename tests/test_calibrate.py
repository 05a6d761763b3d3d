"""Thresholds from labelled pairs."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image

import twinsift
from twinsift.cli import main

EXAMPLE = Path(__file__).parent.parent / "examples/labelled_pairs.csv"
WORDS = "ant bee cat dog eel fox gnu hen ibis jay".split()


def sharing(words, label):
    """A pair whose word sets have a Jaccard of words / 10."""
    return " ".join(WORDS), " ".join(WORDS[:words]), label


# From the top, precision is 1/1, 2/2, 2/3, 3/4, 3/5, 3/6 and 4/7.
LADDER = [sharing(*rung) for rung in zip(range(9, 2, -1), [1, 1, 0, 1, 0, 0, 1], strict=True)]


def by_title(pairs, precision=0.94, **settings):
    return twinsift.calibrate(pairs, match="title", precision=precision, **settings)


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (1, (0.8, 1, 0.5)),
        (0.75, (0.6, 0.75, 0.75)),
        (0.6, (0.6, 0.75, 0.75)),
        (0.55, (0.3, 4 / 7, 1)),
    ],
)
def test_the_threshold_has_the_best_recall_that_is_precise_enough(wanted, expected):
    found = by_title(LADDER, wanted)
    assert (found.threshold, found.precision, found.recall) == expected
    assert repr(found).endswith(f"--match title={expected[0]}")


def test_the_curve_and_the_mistakes():
    found = by_title(LADDER, 0.75)
    assert found.curve["threshold"].to_list() == [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]
    assert found.curve["precision"].to_list() == [1, 1, 2 / 3, 3 / 4, 3 / 5, 3 / 6, 4 / 7]
    assert found.curve["recall"].to_list() == [0.25, 0.5, 0.5, 0.75, 0.75, 0.75, 1]
    assert found.false_matches.rows() == [(2, *LADDER[2], 0.7, None)]
    assert by_title(LADDER, 1).misses["score"].to_list() == [0.3, 0.6]
    assert by_title(LADDER, 0.5).false_matches["score"].to_list() == [0.7, 0.5, 0.4]


def test_tied_scores_match_together():
    found = by_title([sharing(9, 1), sharing(5, 1), sharing(5, 0)], 0.9)
    assert (found.threshold, found.recall) == (0.9, 0.5)


def test_the_threshold_has_as_many_decimals_as_it_needs():
    words = [f"w{a}{b}" for a in "abcdefghij" for b in "abcdefghijk"]
    pairs = [(" ".join(words[:n]), " ".join(words[: n - 1]), n == 102) for n in (102, 101)]
    assert by_title(pairs).threshold == 0.9901  # Between 100/101 = 0.990099 and 101/102 = 0.990196.


def test_uncertainty():
    pairs = [sharing(9, 1)] * 70 + [sharing(6, 1)] * 11 + [sharing(6, 0)] * 19
    found = by_title(pairs, 0.8)
    assert found.threshold == 0.6
    # The roots of (0.81 - p)^2 = 1.96^2 p (1 - p) / 100.
    assert found.precision_interval == pytest.approx((0.7222, 0.8749), abs=1e-4)
    assert found.safe_threshold == 0.9
    assert found.threshold_interval == (0.6, 0.9)
    assert found.reached_share == 1
    assert by_title(LADDER, 1).reached_share == by_title(LADDER, 1).reached_share < 1


@pytest.mark.parametrize(("matches", "safe"), [(60, None), (61, 0.9)])
def test_a_safe_threshold_needs_enough_pairs(matches, safe):
    # With no false match the lower bound is n / (n + 1.96^2), which passes 0.94 at n = 60.2.
    assert by_title([sharing(9, 1)] * matches + [sharing(2, 0)]).safe_threshold == safe


def test_conflicting_and_unread_duplicates_count_in_recall():
    twelve, forty = (f"Bakery chain to open {n} shops in the north" for n in (12, 40))
    pairs = [(forty, forty, 1), (twelve, forty, 1), ("", "", 1), (None, "owl", 1), sharing(1, 0)]
    found = by_title(pairs)
    assert (found.threshold, found.recall) == (1, 0.25)
    assert found.misses.select("row", "score", "conflict").rows() == [
        (1, 0.8, 'figure ("12" against "40")'),
        (2, None, None),
        (3, None, None),
    ]
    assert by_title(pairs, conflicts=False).recall == 0.5


@pytest.mark.parametrize("pairs", [[sharing(9, 0), sharing(5, 1)], [("a", "b", 0), ("", "", 1)]])
def test_an_unreachable_precision_is_said_plainly(pairs, tmp_path):
    found = by_title(pairs)
    assert found.threshold is found.precision is found.recall is found.threshold_interval is None
    assert found.summary().splitlines()[-1].startswith("No threshold of title reaches precision")
    found.plot(tmp_path / "curve.svg")


@pytest.mark.parametrize(
    ("rule", "settings"),
    [
        ("near", {"shingle_size": 2}),
        ("near", {"shingle_size": 1, "min_words": 6, "ignore": "numbers"}),
        ("letters", {}),
        ("letters", {"conflicts": False}),
        ("title", {}),
        ("contained", {"shingle_size": 1}),
        ("exact", {}),
    ],
)
def test_the_figures_are_what_dedupe_does(rule, settings):
    rng = random.Random(0)
    pairs = pl.read_csv(EXAMPLE).rows()
    pairs += [(b, a, label) for a, b, label in rng.sample(pairs, 10)]
    pairs += [(f"{a} {b}", f"{a} {a}", label) for a, b, label in rng.sample(pairs, 10)]
    pairs += [("", "", 1), ("Same text", "Same text", 1), ("same text!", "Same text", 0)]
    found = twinsift.calibrate(pairs, match=rule, precision=0.5, **settings)
    column = "title" if rule == "title" else "text"
    rows = [{column: side, "pair": at} for at, pair in enumerate(pairs) for side in pair[:2]]
    printed = found.summary().rpartition(" ")[2]
    some = found.curve.gather_every(5).select("threshold", "precision", "recall").rows()
    for match, *figures in [
        (printed, found.precision, found.recall),
        *(({rule: threshold}, *figures) for threshold, *figures in some),
    ]:
        dropped = twinsift.dedupe(rows, match=match, within="pair", **settings).dropped
        right = sum(pairs[row["pair"]][2] for row in dropped)
        assert figures == [right / len(dropped), right / sum(pair[2] for pair in pairs)]


@pytest.mark.parametrize("labels", [(1, 0), (True, False), (1.0, 0.0), (" Yes", "NO"), ("true", 0)])
@pytest.mark.parametrize("kind", [list, pd.DataFrame])
def test_columns_and_labels_in_any_spelling(labels, kind):
    pages = ["http://www.example.com/a?utm_source=x", "https://example.com/b"]
    rows = [
        {"URL_A": "example.com/a", "Url_b": page, "Label": label, "id_a": 1, "id_b": 2}
        for page, label in zip(pages, labels, strict=True)
    ]
    found = twinsift.calibrate(kind(rows), match="url")
    assert found.pairs.select("label", "score").rows() == [(True, 1), (False, 0)]


def test_titles_join_texts_and_columns_can_be_named():
    rows = [
        {"title_a": "ant", "title_b": title, "body_a": "cat dog", "body_b": "cat dog", "label": n}
        for title, n in (("ant", 1), ("ant bee", 0))
    ]
    found = twinsift.calibrate(rows, match="near", shingle_size=1, text="body")
    assert found.pairs["score"].to_list() == [1, 0.75]
    with pytest.raises(twinsift.InputError, match="Pass --text body"):
        twinsift.calibrate(rows, match="near")


@pytest.mark.parametrize(
    ("pairs", "settings", "message"),
    [
        ([], {}, "has no pairs"),
        (["a", "b"], {}, 'no column "text_a"'),
        ([{"text_a": "a", "label": 1}, {"text_a": "b", "label": 0}], {}, 'no column "text_b"'),
        ([{"text_a": "a", "text_b": "b"}], {}, 'no column "label"'),
        ([("a", "b", 1), ("a", "b")], {}, "Pair 1 .* not three values"),
        ([("a", "b", 1), ("a", "c", 0.5)], {}, "row 1 .* the label is 0.5"),
        ([("a", "b", 1), ("a", "c", None)], {}, "row 1 .* the label is missing"),
        ([("a", "b", 1)], {}, "Add pairs that are not duplicates"),
        ([("a", "b", 0)], {}, "Add pairs that are duplicates"),
        (LADDER, {"precision": 94}, "precision must be above 0 and at most 1"),
        (LADDER, {"precision": float("nan")}, "precision must be"),
        (LADDER, {"match": "near,url"}, "one rule at a time"),
        (LADDER, {"window": "6h"}, "window has no bearing"),
        (LADDER, {"vectors": [[1.0]]}, "vector_a and vector_b"),
    ],
)
def test_faults_are_named(pairs, settings, message):
    with pytest.raises(twinsift.Error, match=message):
        twinsift.calibrate(pairs, **{"match": "near"} | settings)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(LADDER, ["Text_A", "Text_B", "Label"], orient="row").write_csv("pairs.csv")
    return tmp_path


def test_the_command_gives_data_on_stdout_and_the_summary_on_stderr(folder, capsys):
    Path("feed.toml").write_text('match = "title"\nwindow = "6h"\nkeep = "max:views"')
    assert main("calibrate pairs.csv --config feed.toml --precision 0.75".split()) == 0
    out, err = capsys.readouterr()
    assert [json.loads(line)["true_matches"] for line in out.splitlines()] == [1, 2, 2, 3, 3, 3, 4]
    assert err.endswith("--match title=0.6\n")


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_command_writes_files(folder, capsys, name, start):
    flags = f"--match title --precision 0.75 --plot {name} --table t.parquet --mistakes m.csv"
    assert main(["calibrate", "pairs.csv", *flags.split()]) == 0
    assert not capsys.readouterr().out
    assert Path(name).read_bytes().startswith(start)
    assert len(pl.read_parquet("t.parquet")) == 7
    assert pl.read_csv("m.csv")["row"].to_list() == [2, 6]
    assert len(list(folder.iterdir())) == 4


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("calibrate pairs.csv --table pairs.csv", "also an input"),
        ("calibrate pairs.csv --plot link.png", "also an input"),
        ("calibrate pairs.csv --plot curve.bmp --table t.csv", ".png .svg .pdf"),
        ("calibrate pairs.csv --plot absent/curve.png", "there is no folder"),
        ("calibrate pairs.csv --precision high", "precision must be"),
        ("calibrate pairs.csv --keep last", "unrecognized arguments"),
        ("calibrate absent.csv --plot curve.png", "absent.csv"),
        ("dedupe pairs.csv --threshold 0.7", "as in --match near=0.7"),
    ],
)
def test_a_bad_command_gets_one_line_and_writes_nothing(folder, capsys, command, message):
    Path("link.png").symlink_to("pairs.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main([*command.split(), "--match", "title"]) == 2
    out, err = capsys.readouterr()
    assert not out and message in err and err.count("\n") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_plot_that_fails_leaves_the_old_one(folder, monkeypatch):
    def fill_the_disk(_, stream, **__):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fill_the_disk)
    Path("curve.png").write_bytes(b"old")
    with pytest.raises(twinsift.InputError, match="No space left"):
        by_title("pairs.csv").plot("curve.png")
    assert Path("curve.png").read_bytes() == b"old"
    assert len(list(folder.iterdir())) == 2


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "twinsift", "calibrate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--shingle-size" in done.stdout and "--keep" not in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numpy", "polars", "numba", "matplotlib"}


def test_semantic_with_the_users_vectors():
    rows = [
        {"vector_a": [1.0, 0.0], "vector_b": b, "label": label}
        for b, label in (([4.0, 3.0], 1), ([3.0, 4.0], 0), ([-1.0, 0.0], 0), (None, 1))
    ]
    found = twinsift.calibrate(rows, vectors="vector")
    assert (found.match, found.threshold, found.recall) == ("semantic", 0.8, 0.5)
    assert found.pairs["score"].to_list() == [0.8, 0.6, -1, None]


def test_pictures_by_path_and_by_bytes(folder):
    for seed in (0, 1):
        blobs = np.random.default_rng(seed).integers(0, 256, (12, 16, 3), np.uint8)
        picture = Image.fromarray(blobs).resize((320, 240), Image.Resampling.BICUBIC)
        picture.save(f"{seed}.png")
        picture.resize((240, 180)).save(f"{seed}.jpg")
    pairs = [("0.png", "0.jpg", 1), ("1.png", "1.jpg", 1), ("0.png", "1.jpg", 0)]
    as_bytes = [(Path(a).read_bytes(), Path(b).read_bytes(), label) for a, b, label in pairs]
    assert twinsift.calibrate(as_bytes, match="image").recall == 1

    pairs.append(("0.png", "absent.png", 1))
    pl.DataFrame(pairs, ["Image_A", "Image_B", "label"], orient="row").write_csv("pictures.csv")
    found = twinsift.calibrate("pictures.csv", match="image")
    assert (found.precision, found.recall) == (1, 2 / 3)
    assert found.misses.select("image_b", "score").rows() == [(str(folder / "absent.png"), None)]
    pictures = [{"image": name} for name in ("0.png", "0.jpg", "1.png", "1.jpg")]
    assert twinsift.dedupe(pictures, match={"image": found.threshold}).kept == pictures[::2]
    with pytest.raises(twinsift.InputError, match="also an input"):
        found.plot("0.png")
