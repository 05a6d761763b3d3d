"""`dedupe` and its result, on inputs that break other tools."""

import math
import random

import pandas as pd
import polars as pl
import pytest
from samples import NOTICE, prose, word

import twinsift
from twinsift.match.matcher import Matcher

RULES = ["exact", "near", "contained", "title", "url", "letters"]
COLUMNS = ["id", "group", "group_size", "keep", "duplicate_of", "similarity", "match", "note"]


def groups(data, **settings):
    return twinsift.dedupe(data, **settings).table["group"].to_list()


@pytest.mark.parametrize("rule", ["exact", "near", "contained", "title", "letters"])
def test_equal_texts_shorter_than_a_shingle_group(rule):
    table = twinsift.dedupe(["red fox", "blue owl", "Red-fox"], match=rule).table
    assert table.columns == COLUMNS
    assert table.drop("note").rows() == [
        (0, 1, 2, True, None, 1.0, rule),
        (1, None, 1, True, None, None, None),
        (2, 1, 2, False, 0, 1.0, rule),
    ]
    assert groups(["a b c", "x y z", "A,B,C"], match=rule) == [1, None, 1]


def test_blanks_are_kept_with_a_note():
    result = twinsift.dedupe(["", "   ", None, math.nan, "!!!", "One real sentence.", ""])
    assert result.table["keep"].all()
    assert result.table["note"].to_list() == ["empty"] * 5 + [None, "empty"]
    assert "6 empty" in result.summary()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("keep", ["first", "longest", "fewest"])
@pytest.mark.parametrize("how", ["direct", "connected"])
def test_degenerate_inputs_give_a_valid_table(rule, keep, how):
    one = "https://a.example/page"
    results = [
        twinsift.dedupe(texts, match=rule, keep=keep, groups=how)
        for texts in ([], [one], [one] * 3, [one, "www.b.org", "http://zzz.quiz/xy"], [None])
    ]
    assert [len(result.kept) for result in results] == [0, 1, 1, 3, 1]
    assert [len(result.pairs()) for result in results] == [0, 0, 3, 0, 0]
    assert all(result.table.schema == results[2].table.schema for result in results)
    assert all(result.summary().startswith("Kept") for result in results)


@pytest.mark.parametrize(
    "pair",
    [
        ["ذهب الولد إلى المدرسة صباحا", "ارتفعت أسعار النفط هذا الأسبوع"],
        ["लड़का सुबह स्कूल गया", "इस सप्ताह तेल के दाम बढ़े"],
        ["男孩早上去了学校", "本周石油价格上涨"],
        ["😀😀", "🎉🎉"],
    ],
)
def test_unrelated_sentences_in_any_script_stay_apart(pair):
    assert groups(pair, match=["exact", "near", "letters"]) == [None, None]


def test_a_long_chinese_article_with_one_word_changed_groups():
    article = "".join(chr(0x5000 + code) for code in random.Random(0).sample(range(3000), 300))
    assert groups([article, f"{article[:150]}天气{article[152:]}"]) == [1, 1]


def test_a_chain_is_cut_by_the_keep_rule():
    chain = [" ".join(f"w{n}" for n in range(start, start + 10)) for start in (1, 2, 3)]
    result = twinsift.dedupe(chain, shingle_size=1, conflicts=False)
    assert result.kept == [chain[0], chain[2]]
    assert result.regroup(keep="fewest").kept == [chain[1]]
    assert result.regroup(match="near=0.9").kept == chain
    connected = result.regroup(groups="connected")
    assert connected.kept == [chain[0]]
    assert connected.table["similarity"].to_list() == [1, 9 / 11, None]
    assert connected.table["match"].to_list() == ["near", "near", None]


@pytest.mark.parametrize(
    ("shared", "union"), [(4, 5), (7, 10), (9, 10), (3, 10), (57, 100), (6, 6)]
)
def test_a_score_exactly_at_the_threshold_matches(shared, union):
    pair = [" ".join(map(word, range(size))) for size in (shared, union)]
    assert groups(pair, match={"near": shared / union}, shingle_size=1) == [1, 1]
    if shared < union:
        above = math.nextafter(shared / union, 1)
        assert groups(pair, match={"near": above}, shingle_size=1) == [None, None]


@pytest.mark.parametrize(
    ("a", "b", "score"),
    [
        ("Healed", "Sealed", 0.8),
        ("Healed", "Healthy", 0.5455),
        ("GGGGG", "GG", 0.4),
        ("FRANCE", "REPUBLIC OF FRANCE", 0.5556),
    ],
)
def test_letters_scores_whites_published_values(a, b, score):
    result = twinsift.dedupe([a, b], match={"letters": 0.4})
    assert round(result.table["similarity"][1], 4) == score
    assert round(result.explain(0, 1).scores["letters"], 4) == score


def test_contained_keeps_the_article_and_not_its_lede():
    article = prose(300)
    lede = " ".join(article.split()[:30])
    assert twinsift.dedupe([lede, article], match="contained").kept == [article]
    assert twinsift.dedupe([lede, article], match="contained", keep="first").kept == [lede, article]
    assert twinsift.dedupe([article], against=[lede], match="contained").kept == []
    few = twinsift.dedupe([" ".join(article.split()[:9]), article], match="contained")
    assert few.table["note"].to_list() == ["too short", None]


TEMPLATES = {
    "half their own": (lambda n: f"{prose(50)} {prose(50, n + 1)}", 3000),
    "five lines": (lambda n: prose(20, n % 5), 5),
    "near copies": (lambda n: f"{NOTICE.format('Acme')} {word(n)}", 1),
    "numbered": (lambda n: f"{NOTICE.format('Acme')} {n}", 3000),
    "numbered twice": (lambda n: f"{n % 50} {NOTICE.format('Acme')} {n // 50}", 3000),
    "numbered, for names of two lengths": (
        lambda n: f"Order {n} for {'Ann ' * (n % 2)}Lee Roe {prose(99)}",
        3000,
    ),
    "named": (lambda n: NOTICE.format(word(n + 100).title()), 3000),
}


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("settings", [{}, {"groups": "connected"}, {"keep": "fewest"}])
def test_a_template_is_settled_without_judging_its_pairs(template, settings, monkeypatch):
    fill, kept = TEMPLATES[template]
    judged, judge = [], Matcher.judge

    def counting(self, a, b, **more):
        judged.append(len(a))
        return judge(self, a, b, **more)

    monkeypatch.setattr(Matcher, "judge", counting)
    monkeypatch.setattr("twinsift.group.greedy.MAX_HELD_PAIRS", 10_000)
    assert len(twinsift.dedupe([fill(n) for n in range(3000)], **settings).kept) == kept
    assert sum(judged) < 50 * 3000


def test_billions_of_pairs_are_refused_or_streamed():
    result = twinsift.dedupe(["the same line"] * 100_000)
    with pytest.raises(twinsift.Error, match="about 5,000,000,000 matching pairs"):
        result.pairs()
    first = next(frame for frame in result.iter_pairs() if len(frame))
    assert first.row(0) == (0, 1, "near", 1.0)


def test_ids_and_values_come_back_as_given():
    ids = [7, "007", 2**63 + 1]
    rows = [{"id": key, "text": text, "zip": "01"} for key, text in zip(ids, "aba", strict=True)]
    result = twinsift.dedupe(rows)
    assert result.table["id"].to_list() == ids
    assert result.table["duplicate_of"].to_list() == [None, None, 7]
    assert result.pairs().rows() == [(7, 2**63 + 1, "near", 1.0)]
    assert result.explain(7, 2**63 + 1).matches
    assert (result.kept, result.dropped) == (rows[:2], rows[2:])

    frame = pd.DataFrame({"Text": list("aba"), "zip": ["007", "1", "2"]}, index=[10, 20, 30])
    pd.testing.assert_frame_equal(twinsift.dedupe(frame).kept, frame.loc[[10, 20]])


def test_kept_rows_are_those_of_the_call_though_the_frame_changes():
    frame = pd.DataFrame({"text": list("caab")})
    result = twinsift.dedupe(frame)
    frame["text"] = sorted(frame["text"])
    assert result.kept["text"].to_list() == list("cab")


def test_titles_are_not_compared_alone_beside_an_unread_body():
    rows = [{"title": "Weekly update", "body": body} for body in ("We shipped", "We are closed")]
    with pytest.raises(twinsift.Error, match="--text body"):
        twinsift.dedupe(rows)
    assert twinsift.dedupe(rows, text="body").kept == rows
    assert twinsift.dedupe(rows, text="title").kept == rows[:1]


def test_a_list_of_file_names_is_not_taken_for_texts(tmp_path):
    (path := tmp_path / "test.csv").write_text("text\nleaked\n")
    with pytest.raises(twinsift.Error, match="pass Path or S3 objects"):
        twinsift.dedupe(["leaked"], against=[str(path)])
    assert twinsift.dedupe(["leaked"], against=[path]).kept == []


def test_a_repeated_id_is_named():
    with pytest.raises(twinsift.Error, match='"a7"'):
        twinsift.dedupe([{"id": "a7", "text": "x"}, {"id": "a7", "text": "y"}])


def test_a_reference_counts_as_kept_and_its_leaks_are_listed():
    test = pl.DataFrame({"id": ["t1", "t2", "t3"], "text": ["leaked", "safe", "Leaked!"]})
    result = twinsift.dedupe(["new", "leaked", "new"], against=test)
    assert result.table.select("id", "group_size", "duplicate_of", "in_reference").rows() == [
        (0, 2, None, False),
        (1, 2, "t1", True),
        (2, 2, "0", False),
    ]
    assert result.leaked["id"].to_list() == ["t1", "t3"]
    assert result.explain(1, "t3").matches
    assert result.regroup(cross_only=True).kept == ["new", "new"]


def test_explain_tells_a_reference_row_from_the_input_row_with_its_id():
    result = twinsift.dedupe(["other", "leaked", "third"], against=["leaked", "x", "y"])
    assert result.explain(1, 0).matches
    assert result.explain(2, 2).matches
    assert not result.explain(2, 2, in_reference=True).matches
    with pytest.raises(twinsift.Error, match="No item has the id 9"):
        result.explain(1, 9)


def test_rows_without_a_date_or_a_within_value_are_kept_with_a_note():
    rows = [
        {"text": "same", "shop": shop, "published": time}
        for shop, time in [
            ("a", "2024-03-01 00:00"),
            ("a", "2024-03-01 06:00"),
            ("a", "2024-03-01 06:01"),
            ("b", "2024-03-01 00:00"),
            ("a", None),
            (None, "2024-03-01 00:00"),
        ]
    ]
    result = twinsift.dedupe(rows, window="6h", within="shop")
    assert result.table["duplicate_of"].to_list() == [None, 0, None, None, None, None]
    assert result.table["note"].to_list() == [None] * 4 + ["no date", "no shop"]
    reasons = [result.explain(0, other).reason for other in (2, 3, 4)]
    assert all(
        why in reason for why, reason in zip(["window", "shop", "no date"], reasons, strict=True)
    )


@pytest.mark.parametrize(
    ("settings", "a", "b"),
    [
        ({"ignore": "numbers"}, "Bank raises rate to 4.25%", "Bank raises rate to 4.75%"),
        ({"ignore": "numbers"}, "Q3 loss of -1,000.5", "Q4 loss of 7"),
        ({"ignore": "links"}, "Read this https://t.co/a1 now", "Read this www.b.example/x now"),
        ({"ignore": "tags"}, "RPT-UPDATE 2-Bank holds its rate", "Bank holds its rate - BBC News"),
        (
            {"ignore": "tags"},
            "Breaking: Bank holds its rate | Echo",
            "Bank holds its rate\n Reuter",
        ),
        ({"ignore_pattern": r"@\w+"}, "@ann thanks a lot", "@bob thanks a lot"),
        ({"stem": "english"}, "Banks Raising Rates", "Bank Raises Rate"),
        ({"stem": "russian"}, "новые книги", "новая книга"),
    ],
)
def test_what_is_ignored_makes_no_difference(settings, a, b):
    assert groups([a, b]) == [None, None]
    assert groups([a, b], **settings) == [1, 1]


@pytest.mark.parametrize(
    ("ignore", "a", "b"),
    [
        ("numbers", "see https://a.example/1", "see https://a.example/2"),
        ("tags", "US-China talks resume", "EU-China talks resume"),
        ("tags", "Feature-length films return", "length films return"),
    ],
)
def test_ignoring_takes_out_nothing_more(ignore, a, b):
    assert groups([a, b], ignore=ignore) == [None, None]


def test_a_stem_is_that_of_the_folded_word():
    assert groups(["runs fast", "run\u00adning late", "running fast"], stem="english") == [
        1,
        None,
        1,
    ]


def test_a_row_is_judged_without_its_neighbour_in_the_input():
    rows = [{"title": title, "text": prose(50)} for title in ("Update 1", "- note", "Update 2")]
    rows[1]["text"] = "other"
    assert groups(rows) == [None, None, None]


def test_regroup_can_lift_a_limit():
    rows = [{"text": "same", "date": date, "published": None} for date in "ab"]
    result = twinsift.dedupe(rows, within="date")
    assert len(result.kept) == len(result.regroup(window="1h").kept) == 2
    assert len(result.regroup(within=None).kept) == 1


def test_spellings_of_one_url_match():
    same = [
        "https://example.com/a?id=1",
        "http://www.EXAMPLE.com/a/?id=1",
        "example.com/a?utm_source=x&id=1&fbclid=y#top",
        " https://example.com:443/%61?id=1 ",
    ]
    others = ["https://example.com/a?id=2", "https://example.com/A?id=1", "https://example.com/a"]
    others += ["https://example.com/a#/route", "https://example.com:8080/a", "n/a", "n/a", "", None]
    result = twinsift.dedupe(same + others, match="url")
    assert result.table["group"].to_list() == [1] * 4 + [None] * 9
    assert result.table["note"].to_list()[-4:] == ["no URL"] * 4


def test_what_one_of_several_rules_cannot_read_is_reported():
    rows = [{"text": "one", "url": None}, {"text": "two", "url": "a.example/2"}]
    result = twinsift.dedupe(rows, match=["near", "url"])
    assert result.table["note"].to_list() == [None, None]
    assert result.summary().endswith("Not compared by url: 1 no URL.")
    assert "url cannot read both (no URL)" in result.explain(0, 1).reason


def test_find_duplicate_texts_gives_the_r_example():
    texts = [
        "Poll results: 12 votes https://t.co/a",
        "Poll results: 31 votes https://t.co/b",
        "A new release of the app is out",
        "Something else entirely",
    ]
    posts = pd.DataFrame({"id": [1, 2, 3, 4], "text": texts, "title": list("wxyz")})
    found = twinsift.find_duplicate_texts(posts, "id", min_words=2)
    assert found.columns == ["id", "group", "similarity", "group_size", "keep"]
    assert found.rows() == [
        (1, 1, 1, 2, True),
        (2, 1, 1, 2, False),
        (3, None, None, 1, True),
        (4, None, None, 1, True),
    ]


def test_find_duplicate_texts_skips_short_texts_and_checks_no_conflict():
    texts = ["thanks a", "thanks a", NOTICE.format("Quidel"), NOTICE.format("Relypsa")]
    posts = {"document": list("abcd"), "text": texts}
    assert twinsift.find_duplicate_texts(pl.DataFrame(posts))["keep"].all()
    near = twinsift.find_duplicate_texts(pl.DataFrame(posts), method="near")
    assert near["similarity"].to_list() == [None, None, 1, 15 / 17]
    with pytest.raises(twinsift.Error, match="n_hashes"):
        twinsift.find_duplicate_texts(pl.DataFrame(posts), n_hashes=64)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"match": {"near": 1.5}}, "at most 1"),
        ({"match": "near=0"}, "above 0"),
        ({"match": "near=nan"}, "above 0"),
        ({"match": "fuzzy"}, "one of exact"),
        ({"match": []}, "at least one"),
        ({"threshold": 0.7}, "near=0.7"),
        ({"shingel_size": 3}, "shingle_size"),
        ({"shingle_size": 0}, "whole number"),
        ({"keep": "best"}, "max:COLUMN"),
        ({"keep": "max:votes"}, "votes"),
        ({"window": "6"}, "6h"),
        ({"window": "1M"}, "30m"),
        ({"window": "6h"}, "published"),
        ({"vectors": "v"}, "--match semantic"),
        ({"cross_only": True}, "--against"),
        ({"ignore_pattern": "("}, "unclosed group"),
        ({"stem": "klingon"}, "english"),
        ({"config": "missing.toml"}, "missing.toml"),
    ],
)
def test_a_bad_setting_gets_one_line_that_helps(settings, said):
    with pytest.raises(twinsift.Error, match=said) as raised:
        twinsift.dedupe([{"text": "a"}], **settings)
    assert "\n" not in str(raised.value)


def test_no_kernel_is_compiled_twice():
    from twinsift.kernels import conflict, copies, elements, facts, graph, rarity, setjoin, words

    rows = [{"text": prose(n), "url": f"a.example/{n % 2}"} for n in (1, 40, 41, 41)]
    twinsift.dedupe(rows, match=["near", "url", "letters"], keep="most", min_words=2).pairs()
    for module in (conflict, copies, elements, facts, graph, rarity, setjoin, words):
        for name, value in vars(module).items():
            assert len(getattr(value, "signatures", [])) <= 1, name
