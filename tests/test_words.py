"""Normalising and splitting."""

import random

import oracle
import pytest

from twinsift.kernels.words import split_strings


def spelt(text):
    words = split_strings([text])
    return [words.spelling(at) for at in range(len(words.hashes))]


def hashes(text):
    return split_strings([text]).hashes.tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rates: 4.25%, -0.5 and 1,000.", "Rates 4.25 % -0.5 and 1,000"),
        ("2014-15, Covid-19, 5%-6%, fig.3, .5", "2014 15 Covid 19 5 % 6 % fig 3 .5"),
        ("a loss of -$5m (+3)", "a loss of - $ 5m +3"),
        (
            "See https://t.co/a-b?x=1, or (www.a.example).",
            "See https://t.co/a-b?x=1 or www.a.example",
        ),
        ("C++ and C#, not #tags", "C + + and C # not tags"),
        ("你好，世界2024年", "你 好 世 界 2024 年"),
        ("'BBB-' or AA-, a B-list, short- or long", "BBB - or AA - a B list short or long"),
        ("hi👍👍€", "hi 👍 👍 €"),
        ("नमस्ते दुनिया। مرحبا، 안녕 세상", "नमस्ते दुनिया مرحبا 안녕 세상"),
        ("!!! … —", ""),
    ],
)
def test_numbers_links_and_symbols_stay_as_words(text, expected):
    assert spelt(text) == expected.split()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Straße ΟΔΟΣ İzmir ПРИВЕТ", "STRASSE οδος izmir привет"),
        ("τω\u0342ν", "τῶν"),
        ("cafe\u0301 \u1112\u1161\u11ab", "café 한"),
        ("ＡＢＣ１２．５ ﬁne ｶﾞ", "abc12.5 fine ガ"),
        ("co\u00adoperate\u00a0don’t\u200bgo ❤\ufe0f −5", "cooperate don't go ❤ -5"),
        ("“internationalisations” “abcdefghijklmnop”", "internationalisations abcdefghijklmnop"),
    ],
)
def test_case_and_unicode_forms_are_folded(a, b):
    assert hashes(a) == hashes(b)


@pytest.mark.parametrize("seed", range(20))
def test_words_equal_those_of_a_regular_expression(seed):
    rng = random.Random(seed)
    pieces = [*"aBc019.,-+:/#$%'()<~_\n\0", *"éЖß中ก😀’—！Ａ\u0301", "www.", "http://"]
    pieces += [" ", " the ", " Plain words ", "letters"] * rng.choice([1, 5, 30])
    texts = ["".join(rng.choices(pieces, k=rng.randint(0, 60))) for _ in range(200)]
    found, known = split_strings(texts), {}
    for at, text in enumerate(texts):
        own = found.hashes[found.offsets[at] : found.offsets[at + 1]].tolist()
        assert len(own) == len(oracle.words(text)), text
        for word, hashed in zip(oracle.words(text), own, strict=True):
            assert known.setdefault(word, hashed) == hashed, (text, word)
    assert len(set(known.values())) == len(known)


def test_words_that_differ_in_any_two_places_have_different_hashes():
    base = "abcdefghijklmnopqrst"
    words = {
        (base[:i] + x + base[i + 1 : j] + y + base[j + 1 :])[:length]
        for length in (8, 16, 20)
        for j in range(20)
        for i in range(j)
        for x in "abqr09é"
        for y in "abqr09é"
    }
    assert len(set(hashes(" ".join(words)))) == len(words)
