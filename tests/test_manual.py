"""The manual against the code."""

import re
from pathlib import Path

import pytest

from edged import config
from edged.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TABLES = (config.Station, config.Mqtt, config.Channels, config.Offset, config.Storage, config.Page)


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.__name__)
def test_every_key_of_the_configuration_is_explained(table):
    text = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in table.model_fields if not re.search(rf"[`.\n]{key}\b", text)] == []


def test_every_command_is_in_the_manual():
    text = "".join(page.read_text() for page in PAGES)
    assert [name for name in main.list_commands(None) if f"edged {name}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
