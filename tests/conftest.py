"""With TWINSIFT_NO_SKIPS set, as in .ci/run, a skipped test or module fails."""

import os

import pytest


def refusing_skips(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("TWINSIFT_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may skip here. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refusing_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refusing_skips((yield))
