"""Matching by meaning, without merging different facts."""

import random

import numpy as np
import pytest
from samples import ARTICLE, OTHER_ENDING, REWRITE

import twinsift


class Agreeable:
    """A model to which all texts mean the same, so that the conflict check alone decides."""

    def __init__(self):
        self.seen = []

    def encode(self, texts, **_):
        self.seen += texts
        return np.ones((len(texts), 4))


def conflict(a, b):
    result = twinsift.dedupe([a, b], match="semantic", model=Agreeable())
    found = result.explain(0, 1).conflicts.get("semantic")
    assert len(result.kept) == (2 if found else 1)
    return found and found.kind


@pytest.mark.parametrize(
    ("a", "b", "kind"),
    [
        ("Quake hits the port, 12 dead", "Fourteen killed in port earthquake", "figure"),
        ("The firm paid $5m for it", "It cost the firm $5 billion", "figure"),
        ("Shares fell on Monday", "Friday saw shares fall", "date"),
        ("The bridge is open", "The bridge is not open", "negation"),
        ("Drivers may use the bridge", "Nobody may drive on the bridge", "negation"),
        ("The bill passed in the senate", "The senate blocked the bill", "opposite"),
        ("Minister resigns over costs", "Minister refuses to resign over costs", "negation"),
        ("The tunnel has reopened", "The tunnel has yet to reopen", "negation"),
        ("Polls close at 8 am today", "Voting ends today at 8 pm", "figure"),
        ("Acme raises $5 million", "Acme has raised $5", "figure"),
        ("Acme cuts twenty-five jobs", "Acme to cut twenty jobs", "figure"),
        ("The final ends 2-1", "It is 2-2 in the final", "figure"),
        ("The rate went to 5% from 4%", "The rate moved from 5% to 4%", "order"),
        ("A fall for the Indonesian bank", "Shares of the bank fell in India", "name"),
        ("Toll rises to 12", "Toll rises to 120, with 12 missing", "figure"),
        ("Google sued by Oracle over patents", "Google sues Oracle over patents", "order"),
        ("Apple buys a chip maker", "A maker of chips is bought by Google", "name"),
        ("Talks will be held in Austria", "Australia will host the talks", "name"),
        ("Oil output falls in Niger", "Less oil is pumped in Nigeria", "name"),
        ("Report: Canada Steel Outlook", "Report: North America Steel Outlook", "name"),
        ("The Global Banks Fund Posts Value", "Global Basic Goods Fund Has Posted Value", "name"),
        ("Acme sells Series A notes", "Series B notes are sold by Acme", "name"),
        ("Acme World Fund Posts Value", "Acme World Energy Fund Posts Value", "name"),
        ("Iran Signs Gas Deal", "Iraq Agrees To Gas Deal", "name"),
        ("Arsenal beat Chelsea in the cup final", "Chelsea beat Arsenal in the cup final", "order"),
        ("Arsenal beat Chelsea in the final", "Chelsea defeated Arsenal in the final", "order"),
        (
            "Arsenal beat Chelsea in the final",
            "Arsenal was beaten by Chelsea in the final",
            "order",
        ),
        ("The dog is chasing a boy", "A boy is chasing the dog", "order"),
        ("She flew from Lima to Quito", "Her flight went from Quito to Lima", "order"),
        ("Acme opens a plant", "CORRECTED-New plant for Acme", "correction"),
    ],
)
def test_a_paraphrase_with_another_fact_conflicts(a, b, kind):
    assert conflict(a, b) == conflict(b, a) == kind


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("12 dead as quake hits Port Alma", "Twelve killed in Port Alma earthquake"),
        ("The firm paid $5m for it", "The firm bought it for 5 million dollars"),
        ("The bridge isn't open", "The bridge is not open yet"),
        ("Arsenal beat Chelsea in the final", "Chelsea was beaten by Arsenal in the final"),
        ("Leaders of Peru and Chile meet", "Leaders of Chile and Peru hold talks"),
        ("Floods hit Japanese towns", "Floods strike towns in Japan"),
        ("Talks open at the UN", "Talks begin at the United Nations"),
        ("Storm Shuts Schools Across Wales", "Storm forces schools in Wales to close"),
    ],
)
def test_a_paraphrase_with_the_same_facts_does_not(a, b):
    assert conflict(a, b) is conflict(b, a) is None


def test_skipping_a_templates_conflicts_loses_no_pair(monkeypatch):
    rng = random.Random(0)
    firms, verbs = ["Acme", "Globex", "Japan", "Japanese"], ["paid", "spent", "will pay"]
    sums = [f"${n}{scale}" for n in range(60) for scale in ("m", " million")]
    texts = [f"{rng.choice(firms)} {rng.choice(verbs)} {rng.choice(sums)} now" for _ in range(400)]
    result = twinsift.dedupe(texts, match="semantic", model=Agreeable())
    pairs = []
    for refusals in (10**9, 1):
        monkeypatch.setattr("twinsift.match.search._MIN_REFUSED", refusals)
        pairs.append(result.pairs().rows())
    assert pairs[0] == pairs[1] != []


def test_regrouping_embeds_nothing_again():
    model = Agreeable()
    result = twinsift.dedupe(["one text", "a text", "one text"], match="semantic", model=model)
    result.regroup(keep="last", match="semantic=0.99").pairs()
    result.explain(0, 1)
    assert sorted(model.seen) == ["a text", "one text"]


def run(*texts, **settings):
    return twinsift.dedupe(list(texts), match="semantic", **settings)


def test_a_paraphrase_is_dropped():
    texts = ["Twelve people were killed in the Port Alma earthquake", "Otters return to Lake Oru"]
    texts.append("The Port Alma earthquake killed 12 people")
    assert twinsift.dedupe(texts).kept == texts
    assert run(*texts).kept == texts[:2]


@pytest.mark.parametrize(
    ("a", "b", "kind"),
    [
        ("Bank raises rate to 4.25%", "Bank raises rate to 4.75%", "figure"),
        ("Arsenal beat Chelsea in the cup final", "Chelsea beat Arsenal in the cup final", "order"),
        ("The old harbour bridge is open", "The old harbour bridge is not open", "negation"),
        ("What a day we had at the office 😀", "What a day we had at the office 😡", "cannot read"),
        (ARTICLE, OTHER_ENDING, "past what the model reads"),
    ],
)
def test_a_high_cosine_is_not_enough(a, b, kind):
    result = run(a, b)
    assert result.kept == [a, b]
    assert result.explain(0, 1).scores["semantic"] >= 0.92
    assert kind in result.explain(0, 1).reason


def test_a_long_articles_rewrite_matches_though_a_side_figure_differs():
    assert twinsift.dedupe([ARTICLE, REWRITE], match="near=0.3").kept == [ARTICLE, REWRITE]
    assert run(ARTICLE, REWRITE).kept == [ARTICLE]


@pytest.mark.parametrize("pair", [["วันนี้อากาศดีมาก", "ราคาน้ำมันสูงขึ้น"], ["😀🎉🎂", "😡💔🔥"]])
def test_what_the_model_cannot_read_is_kept_unless_it_is_equal(pair):
    table = run(*pair).table
    assert table["keep"].all()
    assert all("multilingual" in note for note in table["note"])
    assert run(*pair, f"{pair[0]}!").kept == pair


def test_equal_long_texts_match_though_the_model_cannot_read_their_ends():
    text = f"{ARTICLE} {'วันนี้อากาศดีมาก ' * 40}"
    for other in (text.upper(), text.replace(" ", " - ")):
        assert run(text, other).kept == [text]


def test_blanks_and_empty_inputs_give_a_valid_table():
    assert run().kept == []
    assert run("", None, "!!!", "A sentence").table["note"].to_list() == ["empty"] * 3 + [None]


def test_screening_and_threads_change_no_decision():
    rng = random.Random(1)
    who, did = ["A man", "A guy", "A person", "A cook"], ["slices", "cuts", "is cutting", "eats"]
    what = ["an onion", "the onions", "some bread", "a loaf of bread", "a lemon"]
    texts = [f"{rng.choice(who)} {rng.choice(did)} {rng.choice(what)}" for _ in range(100)]
    plain = run(*texts, screen=False, threads=1)
    assert len(plain.kept) < len(set(texts))
    assert run(*texts).table.equals(plain.table)
