from datetime import UTC, datetime, timedelta, timezone

import pytest

MOMENT = datetime(2024, 1, 31, 18, 0, tzinfo=UTC)
DAY = datetime(2024, 1, 31, tzinfo=UTC)


def rows(values):
    return [{"text": "x", "published": value} for value in values]


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31T18:00:00Z",
        "2024-01-31 19:00:00.000+01:00",
        "2024-01-31T13:00-0500",
        "2024/01/31 18:00",
        "2024年1月31日 18:00",
        "31/01/2024 18:00",
        "31.01.24, 18:00:00",
        "1/31/2024 6:00 PM",
        "January 31st, 2024 at 6pm",
        "Wed, 31 Jan 2024 18:00:00 GMT",
        "Wed, 31 Jan 2024 13:00:00 EST",
        "Wed Jan 31 18:00:00 +0000 2024",
        "31 Jan 2024 20:00 GMT+2",
        "Wed Jan 31 2024 19:00:00 GMT+0100 (Central European Standard Time)",
        "20240131180000",
        "20240131T180000Z",
        1706724000,
        "1706724000000",
        1706724000 * 10**9,
        45322.75,
        "45322,75",
        datetime(2024, 1, 31, 18),
        datetime(2024, 1, 31, 20, tzinfo=timezone(timedelta(hours=2))),
    ],
)
def test_a_time_reads_the_same_in_any_spelling(read, value):
    assert read(rows([value, None, "", "n/a"]), window="1h")["time"] == [MOMENT, None, None, None]
    assert read(rows([value]), window="1h")["time"] == [MOMENT]


@pytest.mark.parametrize("value", ["2024-1-31", "31-Jan-24", 20240131, 45322, DAY.date()])
def test_a_day_starts_at_midnight(read, value):
    assert read(rows([value]), window="1h")["time"] == [DAY]


@pytest.mark.parametrize(("other", "month"), [("31/01/2024", 2), ("01/31/2024", 1)])
def test_the_whole_column_settles_day_and_month(read, other, month):
    assert read(rows(["01/02/2024", other]), window="1h")["time"][0].month == month


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["01/02/2024", "03/04/2024"], '"01/02/2024" is ambiguous'),
        (["31/01/2024", "01/31/2024"], "has the month first"),
        (["2024-01-31", "soon"], 'row 1 (counting from 0), column "published": "soon" is not'),
        (["2024-02-30"], "not a readable date"),
        (["2024-13-01"], "not a readable date"),
        (["10:30"], "not a readable date"),
        (["31 Jan 2024 10:30 XYZ"], "not a readable date"),
    ],
)
def test_a_doubtful_date_is_named(refusal, values, words):
    assert words in refusal(rows(values), window="1h")


@pytest.mark.parametrize(
    ("values", "ranks"),
    [
        (["9", "10", "", "-2"], [9, 10, None, -2]),
        (["1,234.5", "7.25", "1e3"], [1234.5, 7.25, 1000]),
        (["1.234,5", "7,25", "2.000"], [1234.5, 7.25, 2000]),
        (["1\xa0234,5", "€ 3", "n/a"], [1234.5, 3, None]),
        (["0.125", "3"], [0.125, 3]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
        ([1, 2.5, float("nan")], [1, 2.5, None]),
        (["31.01.2024", "31 Jan 2024"], [DAY, DAY]),
        (["pear", "apple", ""], ["pear", "apple", None]),
    ],
)
def test_text_sorts_as_what_it_spells(read, values, ranks):
    assert read(rows(values), keep="max:published")["rank"] == ranks


@pytest.mark.parametrize(
    ("values", "words"),
    [(["1.234", "7"], '"1.234" is ambiguous'), (["9", "10", "about 3"], '"about 3" is not a num')],
)
def test_a_doubtful_number_is_named(refusal, values, words):
    assert words in refusal(rows(values), keep="max:published")
