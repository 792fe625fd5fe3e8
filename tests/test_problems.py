import ast
import json
import re
from pathlib import Path

from edged.messages.status import detailed, offline, with_problems
from edged.problems import CODES, Problem

ROOT = Path(__file__).parents[1]


def test_the_table_has_every_code_of_the_source():
    calls = [
        node
        for path in (ROOT / "edged").rglob("*.py")
        if "Problem(" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Problem"
    ]
    codes = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    assert "disk_full" in codes
    assert codes - set(CODES) == set()


def test_the_manual_shows_the_table():
    text = (ROOT / "docs/problems.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \| (.+) \|$", text, re.MULTILINE)
    assert {code: (severity, advice) for code, severity, advice in rows} == CODES


def test_a_problem_keeps_its_start_while_its_words_change():
    first = detailed([Problem("instrument_failing", "no folder", "radar")], 60)
    later = [Problem("instrument_failing", "no access", name) for name in ("radar", "gnss")]
    assert [(each["start"][11:], each["severity"]) for each in detailed(later, 120, first)] == [
        ("00:01:00Z", "critical"),
        ("00:02:00Z", "critical"),
    ]


def test_a_code_without_a_row_and_words_without_a_code_are_warnings():
    old = {"time": "2027-01-03T11:45:00Z", "problems": ["words alone"]}
    status = with_problems(old, detailed([Problem("new_code", "new words")], 0))
    assert (status["healthy"], status["problems"]) == (False, ["new words", "words alone"])
    assert [(each["code"], each["severity"]) for each in status["problem_details"]] == [
        ("new_code", "warning"),
        ("unlisted", "warning"),
    ]


def test_a_will_does_not_pass_its_own_time_off_as_the_last_word():
    will, goodbye = (json.loads(offline("a", 60, is_clean=clean)) for clean in (False, True))
    assert (will["clean_stop"], will["last_heard_time"]) == (False, None)
    assert will["connected_time"] == goodbye["last_heard_time"] == "1970-01-01T00:01:00Z"
