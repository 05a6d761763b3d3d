"""The feed guide's commands, against the service that it starts."""

import doctest
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from running import Service

import twinsift

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_the_commands_print_what_the_guide_shows(tmp_path):
    page = (ROOT / "docs/guides/feed.md").read_text()
    [flags] = re.findall(r"^twinsift serve news\.db (.*)", page, re.MULTILINE)
    steps = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
    assert len(steps) == page.count("$ curl") > 0
    with Service(tmp_path, *flags.split()) as service:
        for command, shown in steps:
            words = shlex.split(command.replace("localhost:8000", service.base_url.netloc.decode()))
            words += ["--fail", "--noproxy", "*"]
            printed = subprocess.check_output(words, cwd=ROOT, text=True).strip()
            matches = doctest.OutputChecker().check_output(shown.strip(), printed, doctest.ELLIPSIS)
            assert matches, printed
        service.process.send_signal(signal.SIGINT)
        assert service.process.wait() == 0
    with twinsift.Index(service.db) as index:
        assert index.table(["vg1"])["keep"].item()
