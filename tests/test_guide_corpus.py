"""The data scientist's guide runs, and prints what it shows."""

import pytest
import test_docs
from test_docs import ROOT, blocks, clone  # noqa: F401  (a fixture)

PAGE = ROOT / "docs/guides/corpus.md"


def test_the_python_of_the_corpus_guide():
    test_docs.test_python_examples(PAGE)


@pytest.mark.parametrize("block", blocks(PAGE, "console"))
def test_the_commands_of_the_corpus_guide(block, capsys):
    test_docs.test_command_examples(block, capsys)
