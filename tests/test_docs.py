"""The docs' examples run, and print what they show."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from twinsift import batch, evaluation, live, news
from twinsift.calibration import pipeline
from twinsift.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "docs/guides/basics.md",
    *(ROOT / f"docs/reference/{name}.md" for name in ("calibrate", "stories", "index", "scale")),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples(page):
    source = "\n".join(blocks(page, "pycon"))
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(source, {}, page.name, None, 0)
    )
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "console")])
def test_command_examples(block, capsys):
    command, shown = block.split("\n", 1)
    assert main(shlex.split(command)[2:]) == 0
    printed = capsys.readouterr().err
    printed = printed[re.search("Found|Kept|Scored|Took", printed).start() :]
    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("module", [batch, pipeline, news, evaluation, live])
def test_docstring_examples(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    ("command", "pages"),
    [
        ("dedupe", "reference"),
        ("calibrate", "calibrate"),
        ("stories", "stories reference"),
        ("index add", "index reference stories"),
        ("index export", "index"),
        ("index events", "index"),
        ("serve", "service index reference stories"),
        ("evaluate", "stories"),
        ("corpus add", "corpus reference"),
        ("corpus export", "corpus"),
    ],
)
def test_every_flag_is_in_the_reference(command, pages, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    flags = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help"}
    names = pages.replace("reference", "README").split()
    docs = " ".join((ROOT / f"docs/reference/{page}.md").read_text() for page in names)
    assert flags <= set(re.findall(r"--[a-z-]+", docs))


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
