"""With --strict-skips, a test fails if it skips for a part that a full installation has."""

import re

import pytest

# No setup can provide these.
EXPECTED = re.compile(
    "there is no GPU|needs a machine (without|whose)|the real tables in|this file system has no"
    "|the host has no memory of a device|the sanitizer|the module is installed on this machine"
    "|a build that has the sanitizers"
)


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail on an unexpected skip")


def judge(config, report):
    if report.skipped and config.getoption("--strict-skips") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not EXPECTED.search(reason):
            report.outcome, report.longrepr = "failed", f"unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return judge(item.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return judge(collector.config, (yield))
