"""A function of the R package mintR, for those who move a script over."""

from typing import Any

import polars as pl

from twinsift.batch import dedupe
from twinsift.errors import SettingError
from twinsift.text.ignore import LINK


def find_duplicate_texts(
    data: Any,
    document_col: str = "document",
    text_col: str = "text",
    method: str = "exact",
    threshold: float = 0.8,
    shingle_size: int = 5,
    min_words: int = 3,
    **unknown: Any,
) -> pl.DataFrame:
    """The R function of this name, from mintR, with the exact search in place of MinHash.

    Texts are compared in lower case, without links, digits and punctuation, and with no conflict
    check. `method` is "exact" or "near". Each text has a row with `document_col`, `group` (null
    for a unique text), `similarity` to the group's first text, `group_size` and `keep`.
    """
    if unknown:
        raise SettingError(f"find_duplicate_texts has no argument {next(iter(unknown))}.")
    if method not in ("exact", "near"):
        raise SettingError(f"method must be exact or near, not {method!r}.")
    columns = ["group", "similarity", "group_size", "keep"]
    if document_col in columns:
        raise SettingError(f"document_col cannot be {document_col}, a column of the result.")
    result = dedupe(
        data,
        id=document_col,
        text=text_col,
        title=text_col,
        match={method: threshold},
        shingle_size=shingle_size,
        min_words=min_words or 1,
        conflicts=False,
        ignore="numbers",
        ignore_pattern=[LINK, "[%#$+<=>^|~]"],  # To R these symbols are punctuation.
    )
    return result.table.select(pl.col("id").alias(document_col), *columns)
