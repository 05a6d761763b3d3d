"""The report, as a reader meets it."""

import json
import random
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from samples import REPORT
from sites import Site, article, reply

import twinsift
from twinsift.report import scope

EXAMPLES = Path(__file__).parents[2] / "examples"
NEWS, NEWSROOM = EXAMPLES / "news.csv", EXAMPLES / "newsroom.csv"


def drifting(count, seed=0):
    """Chains of edits, so that groups merge, split and change hands as the threshold moves."""
    chance, words = (
        random.Random(seed),
        [a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmprs"],
    )
    rows = []
    for row in range(count):
        text = chance.choice(rows)["text"].split() if row > 7 else chance.choices(words, k=40)
        for _ in range(chance.choice([0, 1, 1, 2, 3])):
            text[chance.randrange(len(text))] = chance.choice([*words, *map(str, range(20))])
        text = text[: len(text) - chance.choice([0, 0, 1])]
        vector = np.array([sum(word.startswith(c) for word in text) for c in "bdfgk"]) - 7.5
        rows.append(
            {"id": f"r{row}", "text": " ".join(text), "title": " ".join(text[:8]), "v": vector}
            | {"url": f"https://a.example/{chance.randrange(count * 4)}", "shop": row % 2}
        )
    return [*rows, {"id": "blank", "text": "", "v": np.zeros(5), "shop": 0}]


def assert_same(rows, table):
    def spelt(value):
        return (
            "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        )

    for name in set(table.columns) - {"similarity"}:
        assert [row[name] for row in rows] == list(map(spelt, table[name])), name
    scores = [float(row["similarity"] or -1) for row in rows]
    assert scores == pytest.approx(table["similarity"].fill_null(-1).to_list(), abs=2e-6)


def assert_every_stop_is_a_regrouping(reader, result):
    assert_same(reader.table(), result.table)
    stops, kept = int(reader.page.get_attribute("#slider", "max")) + 1, set()
    for stop in range(stops):
        reader.slide(stop)
        flags = "".join(reader.texts(".moved code"))
        again = result.regroup(match=re.findall(r"--match (\S+)", flags)) if flags else result
        assert_same(reader.table(), again.table)
        assert reader.texts("#kept b") == [str(again.table["keep"].sum())]
        kept.add(again.table["keep"].sum())
    assert len(kept) > 1


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"match": "near=0.73", "keep": "fewest"},
        {"keep": "most", "within": "shop"},
        {"groups": "connected", "keep": "last", "decisions": [("r1", "r9"), ("r2", "r11")]},
        {"match": ["url", "contained", "title=0.7"]},
        {"match": ["near=0.4", "letters=0.9"], "require": "all"},
        {"match": "tfidf"},
        {"match": "semantic", "vectors": "v", "conflicts": False},
        {"against": drifting(30)},
        {"against": drifting(30), "cross_only": True},
    ],
    ids=lambda settings: ",".join(settings) or "default",
)
def test_every_stop_of_the_slider_is_what_regroup_gives(read, settings):
    result = twinsift.dedupe(drifting(90), **{"shingle_size": 2} | settings)
    assert_every_stop_is_a_regrouping(read(result), result)


def test_the_slider_is_right_in_a_crowd_and_beside_items_that_are_left_out(read, monkeypatch):
    monkeypatch.setattr(scope, "MOST_ITEMS", 320)
    words = drifting(1)[0]["text"].split()
    crowd = [" ".join([*words[: 40 - row % 13], "x" * (row + 1)]) for row in range(300)]
    result = twinsift.dedupe([*(f"alone {row}" for row in range(50)), *crowd])
    reader = read(result)
    assert "50 of the 350 items are left out" in reader.page.inner_text("#left-out")
    assert "among 100 of them" in reader.page.inner_text("#left-out")
    assert_every_stop_is_a_regrouping(reader, result)


def test_groups_are_sorted_searched_and_opened(read):
    reader = read(twinsift.dedupe(NEWS))
    assert reader.texts(".figure b") == ["10", "7", "3", "2"]
    assert reader.texts("#view .size") == ["3 items", "2 items"]
    colours = reader.page.eval_on_selector_all(
        ".badge", "all => all.map(each => getComputedStyle(each).backgroundColor)"
    )
    assert len(set(colours)) == 2
    reader.page.select_option("select", "weakest")
    assert reader.texts("#view .label")[0] == "Otters return to Lake Oru"
    reader.open("groups")
    assert reader.texts(".side mark") == ["Share this story"]
    assert reader.texts(".verdict .chip") == ["Shared wording 91.6%"]  # 33 shingles of 36.
    assert reader.page.locator(".graph circle").count() == 2
    reader.page.fill("[type=search]", "FOOTPATH railings")
    assert reader.texts("#view .label") == ["Harbour bridge reopens after repairs"]


def test_near_misses_say_what_kept_them_apart(read):
    reader = read(twinsift.dedupe(NEWS))
    reader.open("misses", 1)
    assert reader.texts("#view summary .chip") == ["Different facts", "Near miss"]
    assert reader.texts("#view small") == ["Larkfield against Tidewell (name)"]
    assert "4.25 against 4.75" in reader.page.inner_text(".why")
    reader.page.click("#tab-items")
    assert reader.texts("#view small")[1] == "id 2 · Closest: Bank raises rate to 4.75% · near miss"
    assert reader.texts("#view .chip") == ["empty"]


def test_marks_outlast_a_reload_are_honoured_and_are_passed_on(read, tmp_path):
    reader, path = read(twinsift.dedupe(NEWS)), tmp_path / "decisions.json"
    reader.open("groups", 1)
    reader.page.click("button.mark")
    reader.page.reload()
    reader.download("#save-marks").save_as(path)
    marks = json.loads(path.read_text())
    assert marks == [{"id_a": "7", "id_b": "8", "decision": "not duplicates"}]

    path.write_text(json.dumps([*marks, marks[0] | {"id_a": "gone"}]))
    again = twinsift.dedupe(NEWS, decisions=path)
    assert again.table.filter(keep=False)["id"].cast(int).to_list() == [3, 6]
    reader.page.evaluate("localStorage.clear()")
    reader = read(again)
    reader.open("groups")
    reader.page.locator("button.mark").first.click()
    saved = json.loads(reader.download("#save-marks").path().read_text())
    assert [(m["id_a"], m["id_b"]) for m in saved] == [("7", "8"), ("gone", "8"), ("1", "3")]
    reader.page.click("#tab-misses")
    assert "Marked apart" in reader.texts("#view .chip")
    reader.page.click("#tab-marks")
    reader.page.locator("button.mark").first.click()
    assert reader.texts("#save-marks") == ["Download marks (2)"]


@pytest.mark.parametrize("ids", [(2**63 + 1, 2**63 + 2), (2**70, "x"), (1.0, 2.0), (" a", "b ")])
@pytest.mark.parametrize("reference", [False, True])
def test_a_mark_finds_its_pair_whatever_the_ids(read, tmp_path, ids, reference):
    rows = [{"id": name, "text": "red fox"} for name in ids]
    rows, settings = (rows[1:], {"against": rows[:1]}) if reference else (rows, {})
    reader = read(twinsift.dedupe(rows, **settings))
    reader.open("groups")
    reader.page.click("button.mark")
    reader.download("#save-marks").save_as(path := tmp_path / "decisions.json")
    assert twinsift.dedupe(rows, decisions=path, **settings).table["keep"].all()


def test_the_csv_holds_no_formula(read):
    risky = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"]
    plain = ['a,"b"', "c\nd", "e;=1", "é"]
    rows = read(twinsift.dedupe([{"id": name, "text": "same"} for name in risky + plain])).table()
    assert [row["id"] for row in rows] == [f"'{name}" for name in risky] + plain
    assert {row["duplicate_of"] for row in rows[1:]} == {"'=1+1"}


def test_markup_in_the_data_stays_text(read):
    markup = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>{{ 7*7 }}\u2028\"'"
    urls = ["javascript:alert(3)", " data:text/html,x", 'https://a.example/?q="><b>', markup]
    rows = [
        dict.fromkeys(("title", "text", "source", "published"), markup)
        | {"id": f"{markup}{row}", "url": url}
        for row, url in enumerate(urls)
    ]
    result = twinsift.dedupe(rows, decisions=[(markup, "x")])
    reader = read(result)
    for tab in ("items", "groups"):
        reader.open(tab)
        assert set(reader.page.locator(".side h4").all_text_contents()) == {markup}
    links = reader.page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
    assert links == [urls[2]]
    reader.page.click("#tab-marks")
    assert reader.page.locator("img").count() == 0 and reader.page.locator("script").count() == 2
    assert "<img" not in result._repr_html_()
    own = read(result, template=EXAMPLES / "report_template.html")
    assert own.page.text_content("h3") == markup


def test_pictures_are_shown_from_the_file_itself(read, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    picture = Image.fromarray(noise).resize((800, 600), Image.Resampling.BICUBIC)
    picture.save(folder / "a.png")
    picture.resize((400, 300)).save(folder / "b.jpg")
    (folder / "c.jpg").write_text("damaged")
    reader = read(twinsift.dedupe(folder, match="image"))
    reader.open("groups")
    sizes = (
        "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth / i.naturalHeight)))"
    )
    assert reader.page.eval_on_selector_all(".side img", sizes) == pytest.approx([4 / 3] * 2)


def page(path, words, head=""):
    html = f"<html><head><title>Shop</title>{head}</head><body><p>{words}</p></body></html>"
    return {"url": f"https://a.example/{path}", "html": html}


def test_a_site_shows_what_to_fix_first(read):
    hats, boots = (row["text"] for row in drifting(2)[:2])
    canonical = '<link rel="canonical" href="/hats">'
    pages = [page(f"hats?{query}", hats, canonical) for query in "ab"]
    pages += [page("hats", hats), page("boots", boots), page("print/boots", f"{boots} print")]
    result = twinsift.dedupe([*pages, page("empty", "")])
    reader = read(result)
    assert reader.texts("#view .chip") == ["Needs action", "Handled"]
    assert reader.texts("#view small") == ["https://a.example/boots", "https://a.example/hats"]
    reader.open("groups")
    assert "Redirect it to https://a.example/boots" in reader.page.inner_text(".advice")
    reader.page.click("#tab-items")
    assert reader.texts("#view .chip") == [*["canonical link"] * 2, "Needs action", "no content"]
    reader.open("titles")
    assert len(reader.texts("#view li")) == 4
    assert_every_stop_is_a_regrouping(reader, result)


def test_a_group_leads_with_its_pages_to_fix_on_screen_and_on_paper(read):
    hats, canonical = drifting(1)[0]["text"], '<link rel="canonical" href="/hats">'
    pages = [page(f"hats?{query}", f"{hats} {query}", canonical) for query in "abcd"]
    result = twinsift.dedupe([*pages, page("hats", hats), page("copy", hats)])
    reader = read(result)
    reader.open("groups")
    assert reader.texts(".verdict .chip")[1] == "Needs action"
    for name in ("verdict", "title", "canonical"):
        assert [row[name] for row in reader.table()] == result.pages[name].fill_null("").to_list()
    reader.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert reader.texts(".paper .page a")[0] == "https://a.example/copy"


@pytest.mark.parametrize(("path", "is_version"), [("gb", True), ("hats?print", False)])
def test_a_language_version_is_not_told_to_redirect(read, path, is_version):
    def links(*paths):
        return "".join(f'<link rel="alternate" hreflang="en-{p[:2]}" href="/{p}">' for p in paths)

    hats, own = drifting(1)[0]["text"], links("hats", "us")
    other = page(path, hats, links("hats", "gb") if is_version else own)
    reader = read(twinsift.dedupe([page("hats", hats, own), other]))
    reader.open("groups")
    advice = reader.page.inner_text(".advice")
    assert ("return links" in advice, "Redirect" in advice) == (is_version, not is_version)


def test_broken_links_and_other_files_are_not_counted_as_checked(read):
    home = article("home", "/gone", "/logo")
    with Site({"/": home, "/logo": reply("GIF", content_type="image/gif")}) as site:
        result = twinsift.dedupe(crawl=site.url)
    assert read(result).texts("#total b, #unfetched b") == ["1", "2"]


def test_a_report_does_not_say_where_its_inputs_lay(tmp_path, save):
    for name in ("new/a.html", "new/style.css", "old/a.html", "old/style.css"):
        save(f"rival/{name}", article("fox"))
    shown = twinsift.dedupe(tmp_path / "rival/new", against=tmp_path / "rival/old").html()
    assert "rival" not in shown
    assert "· new</title>" in shown and "Files in old that" in shown


def test_a_page_that_was_not_read_is_not_counted_as_checked(read, tmp_path):
    (folder := tmp_path / "site").mkdir()
    (folder / "a.html").write_text(page("a", "Hats for every head.")["html"])
    (folder / "b.html").write_text(page("b", "")["html"])
    (folder / "c.html.gz").write_bytes(b"\x1f\x8b damaged")
    assert read(twinsift.dedupe(folder)).texts("#total b, #unfetched b") == ["2", "1"]


def test_a_million_rows_fit_in_20_mb_and_say_what_is_left_out(read, tmp_path):
    number = pl.int_range(1_000_000, eager=True) // 2
    reader = read(twinsift.dedupe(pl.DataFrame({"text": "notice " + number.cast(pl.String)})))
    assert next(tmp_path.glob("*.html")).stat().st_size < 20_000_000
    assert reader.texts(".figure b") == ["1,000,000", "500,000", "500,000", "500,000"]
    rows, said = reader.table(), reader.page.inner_text("#left-out")
    assert f"shows {len(rows):,} of the 1,000,000 items" in said and "CSV download" in said
    saved = reader.download("#save-table")
    assert saved.suggested_filename == f"table-{len(rows)}-of-1000000-rows.csv"
    assert pl.read_csv(saved.path())["id"].to_list() == [int(row["id"]) for row in rows]


def test_a_group_that_is_shown_in_part_keeps_its_size(read, monkeypatch):
    monkeypatch.setattr(scope, "MOST_ITEMS", 1600)
    reader = read(twinsift.dedupe(["blue owl"] * 2 + ["red fox"] * 2000))
    reader.open("groups")
    assert reader.texts("#view .size")[0] == "2,000 items"
    assert "1,800 more duplicates" in reader.page.inner_text(".intro")


@pytest.mark.parametrize("texts", [[], [""], ["one", "two"]])
@pytest.mark.parametrize("match", ["near", "exact"])
def test_a_run_without_duplicates_says_so(read, texts, match):
    reader = read(twinsift.dedupe(texts, match=match))
    assert reader.texts("#view") == ["No duplicates at this threshold."]
    assert len(reader.table()) == len(texts)


def test_a_phone_needs_no_sideways_scrolling(read):
    reader = read(twinsift.dedupe(NEWSROOM))
    reader.page.set_viewport_size({"width": 340, "height": 700})
    for tab in ("groups", "misses", "items"):
        reader.open(tab)
        assert reader.page.evaluate("document.documentElement.scrollWidth") == 340


def test_printing_opens_the_groups(read):
    page = read(twinsift.dedupe(NEWSROOM)).page
    page.evaluate("addEventListener('beforeprint', () => printed = document.body.textContent)")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) > 1
    assert "the cider press at Millbrook" in page.evaluate("printed")


def test_a_template_too_large_to_show_still_gives_examples_of_its_conflicts(read, monkeypatch):
    monkeypatch.setattr(scope, "MOST_ITEMS", 160)
    reader = read(twinsift.dedupe(["blue owl"] + [REPORT.format(row) for row in range(400)]))
    reader.page.click("#tab-misses")
    assert set(reader.texts("#view .chip")) == {"Different facts"}
    assert "shows 10 of the 401 items" in reader.page.inner_text("#left-out")
