"""The report of `salvo selftest`, with its real child processes."""

import re
from pathlib import Path

from conftest import salvo


def test_the_report_has_each_row_of_the_table():
    table = salvo("selftest --quick --shape=none").splitlines()
    printed = salvo("selftest --quick --shape=none --report=card.txt")
    report = Path("card.txt").read_text()
    assert report == printed
    rows = [row for row in table if re.search(" (ok|not run) ", row)]
    assert any(row.startswith("cpu ") for row in rows)
    for row in rows:
        assert re.match(".*? (ok|not run) ", row)[0] in report
    assert report.endswith("0 failed, and 0 were left out for lack of time\n")


def test_bad_requests_are_refused_before_any_work():
    assert "--shape must be" in salvo("selftest --report=card.txt --shape=big", status=1)
    assert "the last row is" in salvo("selftest --row=1000", status=1)
    assert "--profile needs" in salvo("selftest --profile", status=1)
    assert not Path("card.txt").exists()
