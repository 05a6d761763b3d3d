"""Similar texts that state different facts stay apart, and others do not."""

import random

import pytest
from samples import NOTICE, REPORT, prose

import twinsift

BODY, MORE = prose(300, 1), prose(300, 2)
UNSPACED = "".join(map(chr, range(0x5000, 0x5060)))


def conflict(a, b, **settings):
    """The kind of conflict, at a threshold that any related texts reach."""
    result = twinsift.dedupe([a, b], match="near=0.05", shingle_size=1, **settings)
    why = result.explain(0, 1)
    assert why.scores["near"] >= 0.05
    assert why.matches == (not why.conflicts) == (len(result.kept) == 1)
    return why.conflicts["near"].kind if why.conflicts else None


@pytest.mark.parametrize(
    ("a", "b", "kind"),
    [
        ("Bank raises rate to 4.25%", "Bank raises rate to 4.75%", "figure"),
        ("Twelve hurt in a crash", "Eleven hurt in a crash", "figure"),
        ("a deal worth $5 million", "a deal worth $5 billion", "figure"),
        ("a deal worth $5 million", "a deal worth €5 million", "figure"),
        ("growth was 0.3 percent", "growth was -0.3 percent", "figure"),
        ("net income of $5 a share", "net income of -$5 a share", "negation"),
        ("the rate went from 4 to 5", "the rate went from 5 to 4", "order"),
        ("a loan for 5 years", "a loan for 5 months", "figure"),
        ("the shop opens at 9 a.m.", "the shop opens at 9 p.m.", "figure"),
        ("it needs version 3.1", "it needs version 3.10", "figure"),
        ("the notes are rated BBB+", "the notes are rated BBB-", "name"),
        ("the notes are rated 'AA'", "the notes are rated 'AA-'", "negation"),
        ("Total voting rights", "Total voting rights - correction", "correction"),
        ("Insight to present a plan", "Quidel to present a plan", "name"),
        ("Ann beat Bob, and Ann met Bob", "Bob beat Ann, and Ann met Bob", "order"),
        ("华为" + UNSPACED, "小米" + UNSPACED, "name"),
        ("Acme posts Q3 results", "Acme posts Q4 results", "figure"),
        ("the index rose in march", "the index rose in june", "date"),
        ("Индекс вырос в марте", "Индекс вырос в июне", "date"),
        ("Putin says talks will go on", "Merkel says talks will go on", "name"),
        ("Costs Increase in Alabama", "Costs Increase in New Mexico", "name"),
        ("ACME SETS DIVIDEND", "GLOBEX SETS DIVIDEND", "name"),
        ("Газпром проведёт собрание", "Лукойл проведёт собрание", "name"),
        ("华为将出席年度投资者大会", "小米将出席年度投资者大会", "name"),
        ("The bridge is open", "The bridge is not open", "negation"),
        ("The firm will pay", "The firm won’t pay", "negation"),
        ("Deal reached in talks", "No deal reached in talks", "negation"),
        ("Der Zug fährt heute", "Der Zug fährt heute nicht", "negation"),
        ("a strike is likely this year", "a strike is unlikely this year", "opposite"),
        ("net income was (5.2) mln", "net income was 5.2 mln", "figure"),
        ("net income was $(5) a share", "net income was $5 a share", "figure"),
        ("net income was (€1,200)", "net income was €1,200", "figure"),
        ("growth was (0.3%) in all", "growth was 0.3% in all", "figure"),
        ("Shr loss 5 cts vs 3 cts", "Shr 5 cts vs 3 cts", "negation"),
        ("it was minus 5 at noon", "it was 5 at noon", "negation"),
        ("net income of $5 million", "net loss of $5 million", "opposite"),
        ("Acme books a gain on the sale", "Acme books a loss on the sale", "opposite"),
        ("shares gain in early trade", "shares fall in early trade", "opposite"),
        ("Shr profit 5 cts vs loss 3 cts", "Shr loss 5 cts vs profit 3 cts", "opposite"),
        ("sales rose and costs fell", "sales fell and costs rose", "opposite"),
        ("Stocks close flat", "Stocks close lower", "opposite"),
        ("the outlook is stable", "the outlook is negative", "opposite"),
        ("Acme opens a plant", "Correct: Acme opens a plant", "correction"),
        ("Acme opens a plant", "Revised - Acme opens a plant", "correction"),
        ("Acme opens a plant", "Acme opens a plant – Revised", "correction"),
        ("Acme opens a plant", "Acme opens a plant (Rectification)", "correction"),
        ("Acme opens a plant", "KILL Acme opens a plant", "correction"),
        ("Acme opens a plant", "/C O R R E C T I O N -- Acme opens a plant/", "correction"),
        ("Acme opens a plant", "Postponed: Acme opens a plant", "correction"),
        ("Virginia's top volunteers named", "West Virginia's top volunteers named", "name"),
        ("what to watch in African markets", "what to watch in South African markets", "name"),
        ("Stocks close higher", "Stocks close lower", "opposite"),
        ("Arsenal beat Chelsea in the final", "Chelsea beat Arsenal in the final", "order"),
        ("Leeds United beat Real Madrid today", "Real Madrid beat Leeds United today", "order"),
        ("Acme opens a plant", "CORRECTED-Acme opens a plant", "correction"),
        ("CORRECTED-EU imposed a levy", "CORRECTED-EU proposed a levy", "correction"),
    ],
)
def test_another_fact_is_a_conflict(a, b, kind):
    assert conflict(a, b) == conflict(b, a) == kind
    assert conflict(a, b, conflicts=False) is None


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("12 hurt in a crash", "Twelve hurt in a crash"),
        ("a fee of 1,000.50 dlrs on Jan 1st", "a fee of 1000.50 dollars on January 1"),
        ("files for an IPO of $230 mln", "files for an IPO of $230 million"),
        ("UPDATE 1-Bank holds its rate", "UPDATE 2-Bank holds its rate"),
        ("RPT-Bank holds its rate", "REFILE-UPDATE 3-Bank holds its rate"),
        ("CORRECTED-Bank holds its rate", "RPT-CORRECTED-Bank holds its rate"),
        ("Bank holds its rate", "Bank holds its rate at 4.25% on Monday, Smith says"),
        ("In 2020 the bank held its rate", "the bank held its rate on 5 May"),
        ("The bank holds its rate", "A bank keeps its rate"),
        ("The firm cannot pay", "The firm can't pay"),
        ("The bank held its rate.", "The bank held its rate. No one was surprised by it."),
        ("Smith, John", "John Smith"),
        ("floods hit Virginia", "floods hit west Virginia"),
        ("floods hit South Wales", "floods hit southern Wales"),
        ("Kill the bill, unions say", "the bill, unions say"),
        ("net income was (5.2) mln", "net income was -5.2 mln"),
        ("Ann Lee (52) wins the race (2014)", "Ann Lee, 52, wins the race, 2014"),
        ("a deal for 3 bln euros ($4.1 bln)", "a deal for 3 bln euros, $4.1 bln"),
        ("Shr 5 cts", "Shr 5 cts vs loss 5 cts"),
        ("sales rose and costs fell", "costs fell and sales rose"),
        ("Acme Files Revised Plan", "Acme Files Plan"),
        ("the answer is correct", "the answer is right"),
    ],
)
def test_another_spelling_or_added_words_are_no_conflict(a, b):
    assert conflict(a, b) is conflict(b, a) is None


def test_adding_words_anywhere_is_never_a_conflict():
    rng = random.Random(0)
    vocabulary = ["Acme", "Globex", "Paris", "5", "7.5", "May", "the", "of", "rose", "fell"]
    texts = []
    for number in range(300):
        words = [f"pair{number}", *rng.choices(vocabulary, k=rng.randint(2, 30))]
        texts.append({"text": " ".join(words), "pair": number})
        for _ in range(rng.randint(1, 3)):
            words.insert(rng.randint(0, len(words)), rng.choice(["Rome", "99", "June", "also"]))
        texts.append({"text": " ".join(words), "pair": number})
    result = twinsift.dedupe(texts, match="near=0.01", shingle_size=1, within="pair")
    assert result.kept == texts[::2]


def test_the_verdict_does_not_depend_on_which_text_comes_first():
    rng = random.Random(1)
    vocabulary = ["Acme", "Paris", "5", "7", "May", "the", "of", "not", "rose", "fell", "a", "b"]
    rows = [{"text": " ".join(rng.choices(vocabulary, k=12)), "pair": n // 2} for n in range(2000)]
    settings = {"match": "near=0.01", "shingle_size": 1, "within": "pair"}
    sizes = [twinsift.dedupe(given, **settings).table["group_size"] for given in (rows, rows[::-1])]
    assert sizes[0].equals(sizes[1].reverse())
    assert set(sizes[0]) == {1, 2}


def test_notices_about_two_firms_are_both_kept():
    notices = [NOTICE.format("Quidel"), NOTICE.format("Relypsa")]
    result = twinsift.dedupe(notices)
    assert result.kept == notices
    assert result.explain(0, 1).scores["near"] == 15 / 17
    assert 'name ("Relypsa" against "Quidel")' in str(result.explain(1, 0))
    assert twinsift.dedupe(notices, conflicts=False).kept == notices[:1]


@pytest.mark.parametrize("rule", ["near", "contained", "letters", "title"])
def test_next_weeks_report_is_kept_under_every_rule_that_scores(rule):
    reports = [REPORT.format(1.5), REPORT.format(2.5)]
    assert twinsift.dedupe(reports, match={rule: 0.8}).kept == reports
    assert len(twinsift.dedupe(reports, match={rule: 0.8}, conflicts="off").kept) == 1


def test_a_reprint_with_another_byline_and_side_figure_is_a_duplicate():
    article = "By {0}, {1}. " + BODY + " about {2} people " + MORE + " Write to {0}."
    pair = [
        article.format("Jane Doe", "March 3, 10:32", 40),
        article.format("Tom Roe", "April 4, 11:05", 45),
    ]
    assert twinsift.dedupe(pair).kept == pair[:1]


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("Bank raises its rate to {0} " + BODY, "4.25%", "4.75%"),
        ("The court has {0} upheld the law " + BODY, "", "not"),
        ("{0} has set a date for its results. " + BODY + " About {0}.", "Acme", "Globex"),
        (BODY + (" closed at {0} " + prose(30)) * 5, "10", "11"),
        (
            BODY
            + "".join(
                f" {metal} {{0}}{n}"
                for n, metal in enumerate("gold tin zinc iron lead coal oil gas".split())
            )
            + " "
            + MORE,
            "10",
            "11",
        ),
        ({"title": "Court fines {0} over leak", "text": BODY}, "Acme", "Globex"),
    ],
)
def test_a_long_text_conflicts_in_what_it_is_about(template, one, other):
    template = template if isinstance(template, dict) else {"text": template}
    pair = [{key: text.format(fact) for key, text in template.items()} for fact in (one, other)]
    assert twinsift.dedupe(pair).kept == pair
    assert len(twinsift.dedupe(pair, conflicts=False).kept) == 1


def test_the_publisher_at_the_end_of_a_long_texts_title_is_a_side_detail():
    pair = [{"title": f"Court fines Acme | {name}", "text": BODY} for name in ("Echo", "Post")]
    assert twinsift.dedupe(pair).kept == pair[:1]


@pytest.mark.parametrize("settings", [{}, {"ignore": "tags"}, {"match": "contained"}])
@pytest.mark.parametrize("head", ["CORRECTED-", "(CORRECTED) - ", "RPT-CORRECTED-UPDATE 1-"])
def test_a_correction_is_never_dropped_for_the_original(head, settings):
    wires = [f"Levy on oil {BODY} imposed {MORE}", f"{head}Levy on oil {BODY} proposed {MORE}"]
    assert twinsift.dedupe(wires, **settings).kept == wires


def test_an_excerpt_does_not_conflict_with_the_facts_around_it():
    excerpt = f"Acme paid 5 million {prose(30, 3)} on Monday"
    article = f"Globex never paid 7 million in June. {BODY} did not go back home. {excerpt}"
    article += f" but not Initech, 9. {MORE}"
    assert twinsift.dedupe([excerpt, article], match="contained").kept == [article]


@pytest.mark.parametrize(("words", "kept"), [(400, 2), (3000, 1)])
@pytest.mark.parametrize("places", [[30], [100, 150, 200, 250, 300]])
def test_a_few_figures_are_a_side_detail_of_a_document_of_many_pages(words, kept, places):
    filler = ["".join("abcdefghij"[int(digit)] for digit in f"{n:04}") for n in range(words)]
    texts = [
        " ".join(figure if at in places else word for at, word in enumerate(filler))
        for figure in ("287", "288")
    ]
    assert len(twinsift.dedupe(texts).kept) == kept


@pytest.mark.parametrize("mark", ["Correction", "Revised", "Amended Notice"])
def test_ignoring_tags_does_not_take_a_correction_for_a_publisher(mark):
    titles = [f"Acme opens a plant{end}" for end in ("", " - Daily Planet", f" - {mark}")]
    assert twinsift.dedupe(titles, ignore="tags").kept == titles[::2]


@pytest.mark.parametrize("other", ["Acme net loss 5.2 mln", "Acme net (5.2) mln"])
def test_a_negative_figure_conflicts_between_paraphrases_too(other):
    rows = [{"text": text, "vector": [1.0, 0.0]} for text in ("Acme net 5.2 mln", other)]
    settings = {"match": "semantic", "vectors": "vector"}
    assert len(twinsift.dedupe(rows, **settings).kept) == 2
    assert len(twinsift.dedupe(rows, **settings, conflicts=False).kept) == 1


def test_words_added_round_a_compass_point_make_no_other_name():
    middles = "raised Stake and South Labor break", "raised Stake than and South then Labor break"
    texts = [f"{prose(30, 1)} {middle} {prose(38, 2)}" for middle in middles]
    assert twinsift.dedupe(texts, match="near=0.7").kept == texts[:1]
