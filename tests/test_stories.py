"""Stories, and the feed that is chosen from them."""

import itertools
import random
from datetime import UTC, datetime, timedelta

import feedparser
import numpy as np
import polars as pl
import pytest
from oracle import words
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

import twinsift
from twinsift.cli import main
from twinsift.story import evidence, graph, ward

START = datetime(2024, 3, 1, tzinfo=UTC)


def invented(rng, count):
    return ["".join(rng.choices("bcdfghklmnprtvaeiou", k=6)) for _ in range(count)]


def planted(seed, sizes):
    """Reports that draw half their words from their story's own, and half from everybody's."""
    rng, rows = random.Random(seed), []
    general = invented(rng, 3000)
    for label, size in enumerate(sizes):
        own, day = invented(rng, 30), rng.randrange(30)
        for _ in range(size):
            text = rng.sample(own, 20) + rng.sample(general, 20)
            rng.shuffle(text)
            published = START + timedelta(day, rng.randrange(86400))
            source = f"Paper {rng.randrange(8)}"
            rows.append(
                {"text": " ".join(text), "published": published, "source": source, "label": label}
            )
    rng.shuffle(rows)
    return rows


def stories_of(data, model="none", **settings):
    return twinsift.stories(data, model=model, **settings).table["story"].to_list()


@pytest.mark.parametrize("sizes", [[10], [1] * 10, [400, 40, 9, 3, 2, 2, 1, 1], [3] * 200], ids=len)
@pytest.mark.parametrize("method", ["graph", "ward"])
def test_planted_stories_of_any_size_are_found(sizes, method):
    rows = planted(1, sizes)
    found = stories_of(rows, method=method)
    labels = [row["label"] for row in rows]
    if method == "graph":
        assert adjusted_rand_score(labels, found) == 1
    assert len(set(zip(found, labels, strict=True))) == len(set(found))
    assert [*dict.fromkeys(found)] == [*range(1, max(found) + 1)]


QUAKES = [
    "Quake hits Port Alma, 12 dead",
    "Twelve killed in Port Alma earthquake",
    "Quake hits Lake Oru, none hurt",
]
RATES = [
    {
        "title": "Fed hikes rates",
        "text": "The Federal Reserve raised its key rate by a quarter point on Wednesday, citing "
        "stubborn inflation. Chair Jerome Powell said further increases were possible.",
    },
    {
        "title": "FOMC lifts benchmark",
        "text": "The Federal Open Market Committee voted on Wednesday to lift its target by 25 "
        "basis points. Powell told reporters that inflation remains too high.",
    },
    {"title": "Cup final sold out", "text": "Every ticket for Saturday's match has gone."},
]
FIRMS = ["Apple", "Shell", "Globex Inc", "General Motors", "Home Depot", "Initech", "Target"]


@pytest.mark.parametrize("model", ["none", "all-MiniLM-L6-v2"])
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (QUAKES, [1, 1, 2]),
        ([text.title() for text in QUAKES], [1, 1, 2]),
        (
            [
                "Blast wrecks Tolvik factory, 4 dead",
                "Four killed in Tolvik explosion",
                "Blast wrecks Marrowby depot, none hurt",
            ],
            [1, 1, 2],
        ),
        ([f"North {name} Bank Q3 earnings beat forecasts" for name in ("Alma", "Oru")], [1, 2]),
        (RATES, [1, 1, 2]),
        ([f"{firm} Q3 earnings beat expectations" for firm in FIRMS], [1, 2, 3, 4, 5, 6, 7]),
        ([f"{firm} Q3 Earnings Beat Expectations" for firm in FIRMS[:2]], [1, 2]),
        (
            [f"{firm} Q3 earnings beat expectations" for firm in FIRMS]
            + ["Initech Q3 earnings top forecasts"],
            [1, 2, 3, 4, 5, 6, 7, 6],
        ),
        (
            [
                "日本银行维持利率不变，符合预期",
                "台风登陆广东沿海，数千人转移",
                "日本银行宣布维持利率不变",
            ],
            [1, 2, 1],
        ),
        (["", None, "red fox", "", "Red fox!"], [1, 2, 3, 4, 3]),
        (["red fox"], [1]),
        ([], []),
    ],
)
def test_small_cases(data, expected, model):
    news = twinsift.stories(data, model=model)
    assert news.table["story"].to_list() == expected
    assert news.table["story_size"].to_list() == [expected.count(each) for each in expected]
    assert sorted(news.stories["story"]) == sorted({*news.feed()["story"]}) == sorted({*expected})
    said = {story for story, item in zip(expected, data, strict=True) if item}
    assert len(feedparser.parse(news.atom()).entries) == len(said)


def test_two_banks_decisions_in_the_same_words_are_two_stories():
    text = RATES[0]["text"].replace("Federal Reserve", "Riksbank")
    other = {"title": "Sweden hikes rates", "text": text.replace("Jerome Powell", "Erik Thedeen")}
    assert stories_of([*RATES[:2], other], "all-MiniLM-L6-v2") == [1, 1, 2]


def test_a_stock_word_is_no_shared_name():
    rng = random.Random(7)
    notes = [f"{' '.join(invented(rng, 12))} by Oper Inc" for _ in range(120)]
    form = "net loss widens at {} Oper Inc after a charge for discontinued {} operations"
    notes += [form.format(*each) for each in (("Tolvik", "fabric"), ("Marrowby", "retail"))]
    assert len({*stories_of(notes)[-2:]}) == 2


def dated(text, *days, **more):
    return [
        {"text": text, "published": None if day is None else START + timedelta(day), **more}
        for day in days
    ]


@pytest.mark.parametrize("window", [None, "90d"])
def test_one_headline_a_month_apart_is_two_stories(window):
    rows = dated("Bank of Alma keeps rates unchanged", 0, 30, 30.5)
    table = twinsift.stories(rows, model="none", window=window).table
    assert table.select("story", "keep").rows() == [(1, True), (2, True), (2, False)]


def test_wire_tags_are_disregarded_and_undated_items_still_take_part():
    rows = dated(QUAKES[0], 0) + dated(f"UPDATE 2-{QUAKES[0]}", 1) + dated(QUAKES[1], None, None)
    table = twinsift.stories(rows, model="none").table
    assert table.select("story", "duplicate_of").rows() == [(1, None), (1, 0), (1, None), (1, 2)]
    table = twinsift.stories(rows, model="none", window="2d").table
    assert table.select("story", "note").rows() == [(1, None)] * 2 + [
        (2, "no date"),
        (3, "no date"),
    ]


@pytest.mark.parametrize("method", ["graph", "ward"])
def test_window_and_within_bound_the_comparison(method):
    rows = dated(QUAKES[0], 0, desk="a") + dated(QUAKES[1], 1, desk="b")
    assert stories_of(rows, method=method) == [1, 1]
    assert stories_of(rows, method=method, window="23h") == [1, 2]
    assert stories_of(rows, method=method, window="24h") == [1, 1]
    assert stories_of(rows, method=method, within="desk") == [1, 2]


def test_breadth_makes_stories_broader_or_narrower():
    rng = random.Random(0)
    topic, angles = invented(rng, 9), [invented(rng, 12) for _ in range(40)]
    texts = [
        " ".join(rng.sample([*topic, *rng.sample(angle, 10), *invented(rng, 21)], 40))
        for angle in angles
        for _ in range(3)
    ]
    news = twinsift.stories(texts, model="none")
    counts = [news.regroup(breadth=each).table["story"].max() for each in (0, 0.5, 1)]
    assert counts[0] > counts[1] == 40 > counts[2]


def test_threads_and_batches_change_nothing(monkeypatch):
    rows = planted(2, [30, 20, 5, 5, 1, 1] * 5)
    alone = twinsift.stories(rows, model="none", threads=1)
    monkeypatch.setattr(graph, "_ROWS_A_JOB", 7)
    monkeypatch.setattr(evidence, "_PAIRS_A_JOB", 11)
    monkeypatch.setattr("twinsift.text.texts.BATCH_BYTES", 900)
    shared = twinsift.stories(rows, model="none", threads=3)
    assert alone.table.equals(shared.table)
    assert alone.feed().equals(shared.feed())
    assert alone.stories.equals(shared.stories)


def test_the_users_own_vectors_stand_in_for_the_model():
    texts = ["storm closes the port today", "gale shuts the port at dawn", "new menu at the port"]
    assert stories_of(texts) == [1, 2, 3]
    assert stories_of(texts, None, vectors=np.array([[1, 0], [1, 0.1], [0, 1.0]])) == [1, 1, 2]


@pytest.mark.parametrize("height", [0.6, 0.9, 1.3])
def test_ward_on_one_window_is_scipys_answer(height):
    texts = [row["text"] for row in planted(3, [20, 10, 5, 3, 1, 1] * 3)]
    vectors = TfidfVectorizer(analyzer=words, sublinear_tf=True).fit_transform(texts).toarray()
    expected = fcluster(linkage(pdist(vectors, "cosine"), "ward"), height, "distance")
    assert adjusted_rand_score(expected, stories_of(texts, method="ward", height=height)) == 1


def test_ward_carries_links_from_window_to_window(monkeypatch):
    monkeypatch.setattr(ward, "WINDOW", 100)
    rng = random.Random(4)
    texts, event = [" ".join(invented(rng, 20)) for _ in range(300)], invented(rng, 15)
    for at in (1, 90, 120, 290):
        texts[at] = " ".join(event + invented(rng, 8))
    found = stories_of(texts, method="ward")
    assert found[1] == found[90] == found[120] != found[290]
    assert max(found) == 298


@pytest.mark.parametrize("seed", range(5))
def test_the_feed_keeps_its_promises(seed):
    rng = random.Random(seed)
    rows = planted(seed, [40, 12, 6, 4, 2, 1, 1])
    for row in rng.sample(rows, 25):
        early = row["published"] - timedelta(hours=rng.randint(-9, 9))
        rows.append(row | {"published": early, "text": f"{row['text']} {rng.choice('ab')}"})
    news = twinsift.stories(rows, model="none")
    feed, pairs = news.feed(per_story=4), set(news.pairs().select("id_a", "id_b").rows())
    assert feed["rank"].is_sorted()
    assert len(pairs) >= 25
    for (story,), members in news.table.group_by("story"):
        shown, kept = feed.filter(story=story), members.filter("keep")["id"]
        assert shown["position"].to_list() == [*range(1, min(4, len(kept)) + 1)]
        assert shown["published"][0] == min(rows[at]["published"] for at in members["id"])
        assert not pairs & set(itertools.permutations(shown["id"], 2))
        assert shown["more"][0] == len(members) - len(shown)
        assert shown["source"].n_unique() == min(
            len(shown), len({rows[at]["source"] for at in kept})
        )


def test_the_feed_prefers_what_has_not_been_said():
    rng = random.Random(5)
    core, angle = invented(rng, 30), invented(rng, 12)
    texts = [" ".join(rng.sample(core, 30)) + f" {extra}" for extra in invented(rng, 6)]
    texts += [" ".join(rng.sample(core, 24) + angle[cut:]) for cut in (2, 0)]
    assert twinsift.stories(texts, model="none").feed(2)["id"].to_list() == [0, 7]


def test_a_correction_takes_the_place_of_what_it_corrects():
    rows = dated(QUAKES[0], 0) + dated(QUAKES[1], 0.1)
    rows += dated("CORRECTED-Quake hits Port Alma, 14 dead", 0.2)
    feed = twinsift.stories(rows, model="none").feed()
    assert feed.select("id", "more").rows() == [(2, 1), (1, 1)]


FERRY = "A ferry sank off Karsa island on Monday, killing {} people, the coast guard said."
ARREST = "The captain of the ferry that sank off Karsa island was arrested on Monday, police said."


def ferry_news(*reports):
    rows = [dated(text, at / 24, title=title)[0] for at, (title, text) in enumerate(reports)]
    return twinsift.stories(rows, model="none")


@pytest.mark.parametrize("leads", [True, False])
@pytest.mark.parametrize(
    ("title", "note"),
    [
        ("RPT-CORRECTED-{}", ""),
        ("{} (corrected)", ""),
        ("{} - CORRECTED", ""),
        ("{}", " This story has been corrected."),
    ],
)
def test_a_corrected_report_is_shown_nowhere(title, note, leads):
    wrong = "Karsa ferry sinks, 21 dead", FERRY.format(21)
    right = title.format("Karsa ferry sinks, 12 dead"), FERRY.format(12) + note
    reports = [wrong, ("Karsa ferry captain held", ARREST)][:: 1 if leads else -1]
    news = ferry_news(*reports, right)
    assert news.feed()["id"].to_list() == ([2, 1] if leads else [0, 2])
    assert news.stories["headline"].to_list() != [wrong[0]]
    before, after = (feedparser.parse(each.atom()) for each in (ferry_news(*reports), news))
    assert [entry.id for entry in before.entries] == [entry.id for entry in after.entries]


def test_the_last_correction_stands_and_a_mere_word_is_none():
    first = "Karsa ferry sinks", FERRY.format(21)
    later = [("CORRECTED-Karsa ferry sinks", FERRY.format(dead)) for dead in (12, 14)]
    assert ferry_news(first, *later).feed()["id"].to_list() == [2]
    other = "Replacement Karsa ferry sinks", FERRY.format(12)
    assert ferry_news(first, other).feed()["id"][0] == 0


@pytest.mark.parametrize(
    "repeat",
    [
        ("UPDATE 1-Karsa ferry sinks", "Divers searched the ferry that sank off Karsa on Monday."),
        ("Karsa island ferry sinks", FERRY.format(22)),
    ],
)
def test_a_title_or_wire_is_repeated_only_for_want_of_other_reports(repeat):
    reports = ("Karsa ferry sinks", FERRY.format(21)), repeat, ("Karsa ferry captain held", ARREST)
    assert ferry_news(*reports).feed().select("id", "more").rows() == [(0, 1), (2, 1)]
    assert ferry_news(*reports[:2]).feed()["id"].to_list() == [0, 1]


def test_a_misdated_item_does_not_rank_first():
    rows = dated("Gardening tips", 14_000) + dated(QUAKES[0], 0) + dated("Cup final sold out", 1)
    assert twinsift.stories(rows, model="none").feed()["id"].to_list() == [2, 1, 0]


def test_an_undated_copy_joins_its_dated_original():
    rows = dated(QUAKES[0], 0, None, 30)
    table = twinsift.stories(rows, model="none").table
    assert table.select("story", "duplicate_of").rows() == [(1, None), (1, 0), (2, None)]


def test_key_words_are_whole_and_telling():
    text = "Talks will go over and over, off and on, with Tolvik, Inc and the United Nations. "
    text = f"{text:<2494}in Marrowby"
    rows = [{"title": "Tolvik Warns Rivals Over Talks", "text": text}]
    (story,) = twinsift.stories(rows, model="none").stories.to_dicts()
    assert sorted(story["entities"]) == ["Tolvik", "United Nations"]
    assert sorted(story["terms"]) == ["rivals", "talks", "warns"]


def test_a_feed_in_an_unknown_format_is_pointed_to_atom(tmp_path, capsys):
    assert main(["stories", "examples/stories.csv", "--feed", str(tmp_path / "feed.rss")])
    assert ".atom" in capsys.readouterr().err


def test_stories_are_ranked_by_coverage_and_freshness():
    rows = planted(6, [16, 2, 3, 16, 30])
    days = [10, 10, 11, 0, None]
    rows = [row | dated(row["text"], days[row["label"]], source=None)[0] for row in rows]
    news = twinsift.stories(rows, model="none")
    assert [rows[at]["label"] for at in news.feed(1)["id"]] == [0, 2, 1, 3, 4]


def test_a_story_is_described():
    texts = [
        "Floods close the harbour at Port Alma, says Mayor Ines Varga",
        "Floods close Port Alma harbour",
        "Floods shut harbour in Port Alma as Varga calls for help",
    ]
    rows = [
        dated(text, at, source=name)[0]
        for at, (text, name) in enumerate(zip(texts, "ABA", strict=True))
    ]
    (story,) = twinsift.stories(rows, model="none").stories.to_dicts()
    assert story["headline"] == texts[0]
    assert sorted(story["terms"][:2]) == ["floods", "harbour"]
    assert story["entities"] == ["Port Alma", "Ines Varga"]
    assert (story["first"], story["last"]) == (START, START + timedelta(2))
    assert (story["sources"], story["story_size"], story["reports"]) == (["A", "B"], 3, 3)


def test_the_command_writes_tables_and_atom_in_which_text_stays_text(tmp_path):
    rows = pl.DataFrame(
        {
            "Title": [f"{QUAKES[0]} <script>\x08", QUAKES[1], "Cup final sold out"],
            "URL": ["javascript:alert(1)", 'https://a.example/?a="1"&b', None],
            "Published": ["2024-03-01", "2024-03-02", None],
        }
    )
    rows.write_csv(tmp_path / "in.csv")
    outputs = "--feed {0}/feed.atom --stories {0}/stories.csv --table {0}/table.csv"
    assert main(f"stories {{0}}/in.csv --model none {outputs}".format(tmp_path).split()) == 0
    assert pl.read_csv(tmp_path / "table.csv")["story"].to_list() == [1, 1, 2]
    assert pl.read_csv(tmp_path / "stories.csv")["story_size"].to_list() == [2, 1]
    feed = feedparser.parse((tmp_path / "feed.atom").read_bytes(), sanitize_html=False)
    assert (feed.version, feed.bozo, len(feed.entries)) == ("atom10", False, 2)
    entry = feed.entries[0]
    assert [link.href for link in entry.links] == ["https://a.example/?a=%221%22&b"]
    assert "&lt;script&gt;" in entry.content[0].value
    assert "javascript" not in entry.content[0].value
    assert entry.updated == "2024-03-02T00:00:00+00:00"
    command = f"stories {tmp_path}/in.csv --model none --per-story 1 --feed {tmp_path}/feed.jsonl"
    assert main(command.split()) == 0
    assert pl.read_ndjson(tmp_path / "feed.jsonl").select("id", "more").rows() == [(0, 1), (2, 0)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"breadth": 2}, "from 0 to 1"),
        ({"height": 1}, "--method ward"),
        ({"against": ["a"]}, "no reference set"),
        ({"window": "3d"}, 'no column "published"'),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(twinsift.Error, match=message):
        twinsift.stories([{"text": "red fox"}], model="none", **settings)
