"""The guide to auditing a site runs as it is written, but for the port."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

from twinsift.cli import main

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def test_the_guide_audits_the_example_site(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/guides/site.md").read_text()
    monkeypatch.chdir(tmp_path)
    Path("client.html").write_text(blocks(page, "jinja")[0])
    serve = [sys.executable, "-u", *blocks(page, "sh")[0].replace("8000", "0").split()[1:]]
    with subprocess.Popen(serve, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = page.replace("8000", re.search(r"port (\d+)", server.stdout.readline())[1])
            for block in blocks(page, "console"):
                command, shown = block.split("\n", 1)
                assert main(shlex.split(command)[2:]) == 0
                printed = capsys.readouterr().err
                printed = printed[printed.index("Kept") :]
                assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
        finally:
            server.kill()
    python = doctest.DocTestParser().get_doctest(blocks(page, "pycon")[0], {}, "site", None, 0)
    outcome = doctest.DocTestRunner().run(python)
    assert outcome.attempted and not outcome.failed
    assert "<h1>Content audit for Alma Hats</h1>" in Path("audit.html").read_text()
