"""Seeded corpora that are full of near copies."""

from datetime import UTC, datetime, timedelta

RULES = ["exact", "near", "contained", "title", "url", "letters"]
KEEP_RULES = ["first", "last", "longest", "max:votes", "min:votes", "fewest", "most"]
ALPHABETS = [
    "abcdefghijklm",
    "абвгдежзиклмн",
    "αβγδεζηθικλσς",
    "ابتثجحخدذرزسش",
    "कखगघचछजटडतदनप",
    "的是在有人这中大为上个国我",
    "กขคงจฉชซญดตถท",
    "가나다라마바사아자차카타파",
    "éßøłçñ😀★€7",
]


def corpus(rng, size, first_id=0, seeds=None):
    """Rows that are edits, excerpts and copies of one another."""
    alphabet = rng.choice(ALPHABETS)
    vocabulary = ["".join(rng.choices(alphabet, k=rng.randint(1, 4))) for _ in range(40)]

    def fresh(most):
        return rng.choices(vocabulary, k=rng.randint(0, most))

    def edited(text):
        tokens = (text or "").split()
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            at = rng.choice([0, len(tokens), rng.randint(0, len(tokens))])
            tokens[at : at + rng.randint(0, 2)] = fresh(2)
        if rng.random() < 0.15:
            tokens = tokens[: rng.randint(0, len(tokens))]
        return rng.choice([str, str, str, str.upper])(rng.choice([" ", " ", ", "]).join(tokens))

    rows = []
    for number in range(size):
        if (seeds or rows) and rng.random() < 0.8:
            parent = rng.choice([*(seeds or []), *rows])
            title, text = edited(parent["title"]), edited(parent["text"])
        else:
            title, text = " ".join(fresh(5)), " ".join(fresh(rng.choice([4, 30, 70])))
        hour = rng.choice([None, *range(0, 24, 2)])
        start = datetime(2024, 3, 1, tzinfo=UTC)
        row = {
            "id": first_id + number,
            "title": title or None,
            "text": text,
            "url": rng.choice([None, f"a.example/{rng.randint(0, size)}"]),
            "shop": rng.choice(["a", "a", "a", "b", None]),
            "hour": hour,
            "published": None if hour is None else start + timedelta(hours=hour),
            "votes": rng.choice([None, *range(5)]),
        }
        copy = rows and rng.random() < 0.15
        rows.append(rng.choice(rows) | {"id": row["id"], "votes": row["votes"]} if copy else row)
    return rows


def threshold(rng, rule):
    return 1 if rule in ("exact", "url") else rng.choice([0.2, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 1])


def notices(rng, size):
    """One template with figures and names filled in, some with words added."""
    return [
        f"{rng.choice(['Acme', 'Globex', 'Initech Labs'])} said that its board has set the "
        f"quarterly dividend at {rng.choice([*range(40), 'twelve'])} cents a share and that it "
        f"is paid to holders of record {rng.choice(['', 'on June 4', 'on June 5'])} under the plan "
        f"that the firm announced {rng.choice(['', 'earlier', 'in 2019'])}"
        for _ in range(size)
    ]
