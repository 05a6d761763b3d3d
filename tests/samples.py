"""Texts that several tests share."""

import random

NOTICE = (
    "{} to present at the annual spring conference of health care investors "
    "in the main hall of the city museum"
)
REPORT = (
    "The central bank entered the market to arrange {} billion dollars of repurchase agreements, "
    "a spokesman said. Dealers said that overnight funds were trading close to their usual level "
    "when the bank began its temporary and indirect supply of reserves to the banking system, "
    "and that they expect a quiet end to the week."
)


def word(number):
    """A made-up word in lower case, different for each number."""
    return "".join("bcdfghjklm"[int(digit)] + "y" for digit in str(number))


def prose(length, seed=0):
    """Made-up words with no fact among them."""
    rng = random.Random(seed)
    return " ".join(word(rng.randrange(100, 9999)) for _ in range(length))
