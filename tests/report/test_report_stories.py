"""The report of a stories run."""

from pathlib import Path

import polars as pl
import pytest

import twinsift
from twinsift.cli import main
from twinsift.report import scope, stories

EXAMPLE = Path(__file__).parents[2] / "examples" / "stories.csv"


@pytest.fixture(scope="module")
def news():
    return twinsift.stories(EXAMPLE, model="none")


def test_it_opens_on_the_stories_which_are_sorted_and_searched(read, news):
    reader = read(news)
    assert reader.page.title().startswith("Stories") and reader.page.is_hidden("#slider")
    assert reader.texts(".figure:visible b") == ["7", "6", "30", "6", "3"]
    assert reader.texts(".headline") == news.stories["headline"].to_list()
    assert "Port Alma" in reader.texts(".entity") and "earthquake" in reader.texts(".terms")[0]
    for order, by in {"size": "story_size", "latest": "last", "earliest": "first"}.items():
        reader.page.select_option("select", order)
        wanted = news.stories.sort(by, descending=by != "first", maintain_order=True)
        assert reader.texts(".headline") == wanted["headline"].to_list()
    reader.page.fill("[type=search]", "mourns")  # In a report that the feed does not show.
    assert len(reader.texts(".headline")) == 1
    reader.open("stories")
    assert "Port Alma mourns its earthquake dead" in reader.texts(".report h4")


def test_an_open_story_shows_the_feed_and_then_the_rest(read, news):
    reader, feed = read(news), news.feed().filter(rank=1)
    reader.open("stories")
    links = reader.page.eval_on_selector_all(".report a", "all => all.map(a => a.href)")
    assert links == feed["url"].to_list()
    assert reader.texts(".report .about > *")[:3] == [
        "Coast Wire",
        "4 May 2026, 06:25",
        "Corrects the first report",
    ]
    assert "4 more reports" in reader.page.inner_text(".rest")
    reader.page.click(".rest button")
    assert len(reader.texts(".report")) == 9
    assert reader.texts(".rest .chip") == ["First report", "Duplicate"]


def test_the_timeline_puts_reports_where_their_times_are(read, news):
    reader, first, last = read(news), news.stories["first"], news.stories["last"]
    assert reader.page.locator(".timehead text").all_text_contents() == ["5 May", "6 May", "7 May"]
    starts = reader.page.eval_on_selector_all(
        ".when circle:first-of-type", "all => all.map(dot => parseFloat(dot.getAttribute('cx')))"
    )
    span = last.max() - first.min()
    assert starts == pytest.approx([100 * (time - first.min()) / span for time in first])
    reader.open("stories")
    assert sorted(reader.texts(".pins .place")) == list("12345")


@pytest.mark.parametrize("dated", [0, 1, 12])
def test_missing_dates_leave_nothing_odd(read, dated):
    time = pl.when(pl.int_range(pl.len()) < dated).then("published")
    reader = read(twinsift.stories(pl.read_csv(EXAMPLE).with_columns(time), model="none"))
    for row in range(len(reader.texts(".story"))):
        reader.open("stories", row)
    assert not any(odd in reader.page.inner_html("#view") for odd in ("1970", "NaN", "null"))
    assert bool(reader.page.locator(".track").count()) == (dated > 1)


@pytest.mark.parametrize("texts", [[], [""], ["one", "two"]])
def test_hardly_any_news(read, texts):
    news = twinsift.stories(texts, model="none")
    assert len(read(news).texts(".story")) == len(texts)
    assert "Found" in news._repr_html_()


@pytest.mark.parametrize("most_items", [20_000, 20])
def test_the_slider_leaves_the_stories_of_the_csv_alone(read, news, monkeypatch, most_items):
    monkeypatch.setattr(scope, "MOST_ITEMS", most_items)
    reader = read(news)
    reader.page.click("#tab-groups")
    assert "does not change the stories" in reader.page.inner_text(".panel")
    reader.slide(0)
    rows = [(int(row["story"]), int(row["story_size"])) for row in reader.table()]
    assert rows == news.table.select("story", "story_size").rows()


def test_a_large_run_keeps_the_first_and_the_largest_and_says_so(read, news, monkeypatch):
    monkeypatch.setattr(stories, "MOST_STORIES", 3)
    monkeypatch.setattr(stories, "MOST_REPORTS", 15)
    reader = read(news)
    assert reader.texts(".badge") == ["1", "2", "4"]
    said = reader.page.inner_text("#stories-left-out")
    assert "3 of the 7 stories" in said and "more than 5 reports" in said
    reader.open("stories")
    reader.page.click(".rest button")
    assert "4 more reports, of which" in reader.page.inner_text(".rest")


def test_markup_in_stories_stays_text(read):
    markup = "</script><img src=x onerror=alert(1)> {{ 7*7 }}"
    row = dict.fromkeys(("title", "source"), markup) | {"url": "javascript:alert(2)"}
    rows = [row | {"text": f"a {markup}", "published": f"2026-05-0{day}"} for day in (1, 2)]
    news = twinsift.stories(rows, model="none")
    reader = read(news)
    reader.open("stories")
    assert reader.texts(".headline, .report h4, .report b") == [markup] * 3
    assert reader.page.locator("img, a").count() == 0
    assert markup.replace("<", "&lt;").replace(">", "&gt;") in news._repr_html_()


def test_stories_fit_a_phone_and_are_printed_open(read, news):
    reader = read(news)
    reader.page.set_viewport_size({"width": 340, "height": 700})
    reader.open("stories")
    assert reader.page.evaluate("document.documentElement.scrollWidth") == 340
    reader.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(reader.texts(".paper .report")) == len(news.feed())


def test_a_template_gets_the_stories(tmp_path):
    (template := tmp_path / "own.html").write_text(
        "{{ counts.stories }}{% for s in stories[:2] %}|{{ s.rank }} {{ s.number }} {{ s.size }} "
        "{{ s.first }} {{ s.sources[0] }} {{ s.reports[0].id }} {{ s.more }}{% endfor %}"
    )
    flags = ["--model", "none", "--report", tmp_path / "r.html", "--template", template]
    assert main(["stories", *map(str, [EXAMPLE, *flags])]) == 0
    assert (tmp_path / "r.html").read_text() == (
        "7|1 1 9 2026-05-04 05:10 Coast Wire 3 4|2 4 5 2026-05-06 07:00 Business Ledger 15 1"
    )
