import numpy as np
import pandas as pd
import polars as pl
import pytest

ROWS = [[1.0, 0.5], None, [0.0, -2.0]]


@pytest.mark.parametrize(
    "data",
    [
        [{"v": row} for row in ROWS],
        [{"v": "[1, 0.5]"}, {"v": ""}, {"v": "[0, -2]"}],
        pl.DataFrame({"v": ROWS}),
        pl.DataFrame({"v": ROWS}, schema={"v": pl.Array(pl.Float64, 2)}),
        pd.DataFrame({"v": [row and np.array(row) for row in ROWS]}),
    ],
)
def test_a_column_of_vectors_needs_no_text(read, data):
    assert read(data, match="semantic", vectors="v") == {"id": [0, 1, 2], "vectors": ROWS}


@pytest.mark.parametrize("given", [ROWS, np.array([[1, 0.5], [np.nan, np.nan], [0, -2]])])
def test_an_array_gives_each_row_its_vector(read, given):
    found = read(["a", "b", "c"], match="semantic", vectors=given)
    assert (found["text"], found["vectors"]) == (["a", "b", "c"], ROWS)


@pytest.mark.parametrize(
    ("cell", "words"),
    [([1, 2, 3], "has 3 numbers"), ("one, two", "is no vector"), ([1, np.inf], "infinite")],
)
def test_a_bad_vector_is_named_by_its_row(refusal, cell, words):
    message = refusal([{"v": [1, 2]}, {"v": cell}], match="semantic", vectors="v")
    assert "row 1" in message
    assert words in message


def test_an_array_must_fit_the_input(refusal):
    assert "2 rows" in refusal(["a"], match="semantic", vectors=np.eye(2))
    assert "2-D array" in refusal(["a"], match="semantic", vectors=np.ones((1, 2, 2)))
    assert "column" in refusal(["a"], match="semantic", vectors=np.eye(1), against=["b"])
