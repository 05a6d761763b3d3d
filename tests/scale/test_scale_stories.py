"""Stories on a cluster are those of one machine."""

import random
import threading
import zlib
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import twinsift
from twinsift.cli import main
from twinsift.scale.engine.workers import Cluster
from twinsift.story import graph, ward

START = datetime(2024, 3, 1, tzinfo=UTC)


def wire(seed, size=900):
    """Headlines of small events at several desks, a few of them undated or empty."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("bcdfghklmnprtvaeiou", k=6)) for _ in range(400)]
    rows = []
    while len(rows) < size:
        own, day, desk = rng.sample(words, 6), rng.randrange(200), rng.choice([*"aaabcdef", None])
        for _ in range(rng.choice([1, 2, 6, 20])):
            when = START + timedelta(day + rng.randrange(2)) if rng.random() < 0.98 else None
            text = " ".join(rng.sample(own, 4)) if rng.random() < 0.98 else ""
            rows.append({"text": text, "published": when, "desk": desk})
    rng.shuffle(rows)
    return pl.DataFrame(rows)


def assert_same(found, expected):
    assert 1 < expected.table["story"].max() < expected.table["keep"].sum()
    assert_frame_equal(found.table, expected.table, check_exact=True)
    assert_frame_equal(found.stories, expected.stories, check_exact=True)
    assert_frame_equal(found.feed(), expected.feed(), check_exact=True)


@pytest.fixture
def sent(monkeypatch):
    """The jobs that went to the cluster, by the label of their step."""
    jobs, real = {}, Cluster.map

    def noting(self, job, parts, label):
        jobs.setdefault(label, []).extend(parts)
        return real(self, job, parts, label)

    monkeypatch.setattr(Cluster, "map", noting)
    return jobs


@pytest.mark.parametrize("meaning", ["none", "vectors", "ward"])
@pytest.mark.parametrize("within", [None, "desk"])
@pytest.mark.parametrize("time", ["undated", "dated", "3d"])
def test_a_cluster_gives_the_stories_of_one_machine(
    cluster, sent, monkeypatch, meaning, within, time
):
    monkeypatch.setattr(ward, "WINDOW", 200)
    data = wire(len(meaning + time))
    data = data.drop("published") if time == "undated" else data
    settings = {"model": "none", "within": within, "window": time if time == "3d" else None}
    if meaning == "vectors":
        settings["vectors"] = 1 + np.random.default_rng(0).normal(size=(len(data), 13))
    if meaning == "ward":
        settings["method"] = "ward"
    found = twinsift.stories(data, dask=cluster, **settings)
    assert_same(found, twinsift.stories(data, **settings))
    steps = ["Finding neighbours", "Scoring", *["Merging"] * bool(within)]
    assert all(len(sent[step]) > 1 for step in (["Clustering"] if meaning == "ward" else steps))


def chains(desks=8, size=120, length=12):
    """Each text is the one before moved on by a word, so scores tie in every round of merging."""
    rng, rows = random.Random(0), []
    for desk in range(desks):
        words = ["".join(rng.choices("bcdfghklmnprtv", k=6)) for _ in range(size + length)]
        rows += [{"text": " ".join(words[at : at + length]), "desk": desk} for at in range(size)]
    return pl.DataFrame(rows)


@pytest.mark.parametrize("tasks", [1, 3, 9])
def test_ties_do_not_depend_on_where_the_cuts_fall(cluster, monkeypatch, tasks):
    monkeypatch.setattr("twinsift.story.tasks._TASKS_A_SLOT", tasks)
    monkeypatch.setattr(graph, "_LINKS_A_STEP", 7)
    data, settings = chains(), {"model": "none", "within": "desk", "match": "exact"}
    found = twinsift.stories(data, dask=cluster, **settings)
    assert_same(found, twinsift.stories(data, **settings))


@pytest.mark.parametrize("settings", [{"within": "desk"}, {"window": "3d"}], ids=str)
def test_a_task_is_sent_only_the_rows_in_its_reach(cluster, sent, settings):
    reports = len(twinsift.stories(wire(1), model="none", dask=cluster, **settings).kept)
    assert max(job.args[0].shape[0] for job in sent["Finding neighbours"]) < 0.6 * reports


@pytest.mark.parametrize("texts", [[], ["one"], ["red fox", "blue owl"], ["", "!", "red fox"]])
@pytest.mark.parametrize("method", ["graph", "ward"])
def test_inputs_with_nothing_to_link(cluster, texts, method):
    news = twinsift.stories(texts, model="none", method=method, dask=cluster)
    assert news.table["story"].to_list() == list(range(1, len(texts) + 1))


def test_the_default_model_embeds_on_the_workers_and_only_once(cluster, sent, tmp_path):
    data = wire(2, 500)
    news = twinsift.stories(data, dask=cluster, cache=tmp_path)
    assert_same(news, twinsift.stories(data))
    assert len(sent.pop("Embedding")) > 1
    for settings in ({"within": "desk"}, {"window": "3d"}, {"within": "desk", "window": "3d"}):
        assert_same(news.regroup(**settings), news.regroup(dask=None, **settings))
    assert_same(twinsift.stories(data, dask=cluster, cache=tmp_path), news)
    assert "Embedding" not in sent


def test_a_model_object_gets_the_same_batches(cluster):
    class Swayed:
        def encode(self, texts):
            rng = np.random.default_rng(zlib.crc32(" ".join(texts).encode()))
            return rng.normal(size=(len(texts), 2))

    found = twinsift.stories(wire(3), model=Swayed(), dask=cluster)
    assert_same(found, twinsift.stories(wire(3), model=Swayed()))


def test_a_model_object_that_cannot_travel_is_refused(cluster):
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()

        def encode(self, texts):
            return np.ones((len(texts), 2))

    class Homesick(Locked):
        def __reduce__(self):
            return __import__, ("a_module_that_no_worker_has",)

    with pytest.raises(twinsift.Error, match=r"Locked cannot be pickled.*leave dask out"):
        twinsift.stories(wire(3, 9), model=Locked(), dask=cluster)
    with pytest.raises(twinsift.Error, match="worker cannot unpickle the model: No module"):
        twinsift.stories(wire(3, 9), model=Homesick(), dask=cluster)


def test_a_dask_dataframe_is_an_input(cluster):
    frames, data = pytest.importorskip("dask.dataframe"), wire(4, 200).to_pandas()
    expected = twinsift.stories(data, model="none")
    for dask in (cluster, cluster.scheduler.address, None):
        assert_same(
            twinsift.stories(frames.from_pandas(data, 3), model="none", dask=dask), expected
        )


def test_the_command_takes_an_address(cluster, sent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wire(5, 300).write_parquet("wire.parquet")
    command = ["stories", "wire.parquet", "--model=none", "--within=desk", "--per-story=2"]
    assert main([*command, "--feed=alone.csv"]) == 0
    scale = ["--dask", cluster.scheduler.address, "--memory=2GB", "--report=page.html"]
    assert main([*command, "--feed=spread.csv", *scale]) == 0
    assert sent and (tmp_path / "spread.csv").read_text() == (tmp_path / "alone.csv").read_text()
    assert pl.read_csv("spread.csv")["position"].max() == 2


def test_only_an_input_that_plainly_exceeds_the_memory_is_refused():
    with pytest.raises(twinsift.Error, match=r"need over \d MB, but --memory is 1 MB. Allow more"):
        twinsift.stories(wire(6, 4000), model="none", memory="1MB")
    copies = twinsift.stories(["red fox"] * 4000, model="none", memory="1MB")
    assert copies.table["story"].max() == 1


def test_a_feed_in_s3_with_an_unknown_extension_is_named(capsys):
    assert main(["stories", "wire.csv", "--feed", "s3://bucket/feed.rss"]) == 2
    assert "--feed cannot write s3://bucket/feed.rss" in capsys.readouterr().err
