"""The manual matches the code, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

from corrwatch.settings.service import ServiceSettings
from flows.markets import KINDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]():
        assert path.read_text() == text, "run `make docs`"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_pages_that_the_source_names_exist():
    folders = ["analytics", "benchmarks", "connectors", "corrwatch", "deploy", "flows", "grafana"]
    files = [ROOT / "docker-compose.yml", *(file for name in folders for file in (ROOT / name).rglob("*"))]
    named = {
        link
        for file in files
        if file.is_file() and file.suffix != ".pyc"
        for link in re.findall(r"docs/(\w+\.md)#?([\w-]*)", file.read_text(errors="ignore"))
    }
    assert named
    for page, anchor in named:
        assert anchor in {"", *anchors(ROOT / "docs" / page)}, f"{page}#{anchor}"


def test_the_readme_leads_to_every_page():
    listed = re.findall(r"\(docs/(\w+\.md)\)", PAGES[0].read_text().partition("## Manual")[2])
    assert set(listed) == {page.name for page in PAGES[1:]}


def test_every_variable_in_the_manual_is_a_setting():
    for page in PAGES:
        for variable in re.findall(r"CORRWATCH_(\w+__\w+)", page.read_text()):
            first, *steps = variable.lower().split("__")
            if first in ("markets", "watches"):
                continue
            model = (
                KINDS[first].settings if first in KINDS else ServiceSettings.model_fields[first].annotation
            )
            for step in steps:
                if hasattr(model, "model_fields"):
                    assert step in model.model_fields, f"{page.name}: {variable}"
                    model = model.model_fields[step].annotation
