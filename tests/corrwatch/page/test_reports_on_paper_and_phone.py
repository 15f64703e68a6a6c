"""Each kind's report in Chromium: printed to A4, and under a finger."""

from contextlib import closing
from functools import cache

import numpy as np
import pyarrow as pa
import pypdfium2 as pdfium
import pytest
from typer.testing import CliRunner

from corrwatch.cli import app
from corrwatch.visual.matrices import heatmap
from corrwatch.visual.rendering import render_report
from corrwatch.visual.report import Report, Section
from tests.support.marks import quick_only
from tests.support.simulated import QUICK_ENVIRONMENT, days_of, load, settings_for

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
DAYS = {"fx": 30, "equity": 100, "xrp": 49}
PRINTABLE_WIDTH = 703  # A4 less its margins, in CSS pixels


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """`report(kind)` is the address of that report, on a short simulated history."""

    @cache
    def written(kind):
        folder = tmp_path_factory.mktemp(kind)
        load(kind, pa.concat_tables(days_of(kind)[: DAYS[kind]]), settings_for(folder))
        settings = {"data_dir": folder, "equity__states": 2, **QUICK_ENVIRONMENT}
        environment = {f"CORRWATCH_{key.upper()}": str(value) for key, value in settings.items()}
        words = ["report", kind, "-o", str(folder / "report.html")]
        assert CliRunner().invoke(app, words, env=environment, catch_exceptions=False).exit_code == 0
        return (folder / "report.html").as_uri()

    return written


def visit(tab, address):
    tab.goto(address)
    tab.wait_for_selector("html[data-drawn]", state="attached")


def printed(tab):
    """The pages' text, and their pixels at one for each point."""
    with closing(pdfium.PdfDocument(tab.pdf(format="A4"))) as pages:
        text = "".join(page.get_textpage().get_text_bounded() for page in pages)
        return text, np.array([page.render().to_numpy()[..., :3].copy() for page in pages])


@pytest.mark.parametrize("kind", quick_only(DAYS, "fx"))
def test_a_report_prints_whole_and_alike_from_light_and_dark_mode(tab, report, kind):
    visit(tab, report(kind))
    text, light = printed(tab)
    tab.emulate_media(color_scheme="dark")
    visit(tab, report(kind))
    _, dark = printed(tab)
    assert tab.locator(".on-paper:visible").count() == 0
    assert np.array_equal(light, dark)
    assert (light[:, :, -30:] == 255).all()
    assert "scroll" not in text.lower()

    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": PRINTABLE_WIDTH, "height": 1000})
    assert (
        tab.locator(".on-paper:visible:has(.point, .js-line, image)").count() == tab.locator(".plot").count()
    )
    overflowing = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.innerText)"
    assert tab.locator("html, .card, .scroll").evaluate_all(overflowing) == []
    # The last label of each time axis, and the last cell of each table, reached the paper.
    ends = tab.locator(".on-paper .xtick:last-of-type text:visible, tbody tr:last-child td:last-child")
    letters = "".join(text.split())
    assert [end for end in ends.all_text_contents() if "".join(end.split())[:12] not in letters] == []


@pytest.mark.parametrize("tab", [PHONE], indirect=True)
def test_a_report_can_be_read_and_turned_on_a_phone(tab, report):
    visit(tab, report("equity"))
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    cues = tab.locator(".card > .scroll").evaluate_all(
        """boxes => boxes.map(box => [
            box.scrollWidth > box.clientWidth + 1,
            getComputedStyle(box, '::before').content.includes('sideways')])"""
    )
    assert {tuple(cue) for cue in cues} == {(True, True), (False, False)}

    cloud = tab.get_by_role("img", name="The eigenvalues in space, q = 20")
    tab.get_by_role("group", name="Tools for The eigenvalues in space, q = 20").get_by_text("Turn").tap()
    cloud.scroll_into_view_if_needed()
    before, box, fingers = cloud.screenshot(), cloud.bounding_box(), tab.context.new_cdp_session(tab)
    for step, kind in enumerate(["Start", "Move", "Move", "Move", "End"]):
        points = [{"x": box["x"] + 80 + 40 * step, "y": box["y"] + 250}] * (kind != "End")
        fingers.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        tab.evaluate("new Promise(requestAnimationFrame)")
    assert cloud.bounding_box() == box
    assert cloud.screenshot() != before


@pytest.mark.parametrize("tab", [PHONE], indirect=True)
def test_numbers_in_a_heatmap_can_be_read_or_are_left_to_its_table(tab, tmp_path):
    figures = [
        heatmap(f"{side}", np.full((side, side), -0.997), ["EUR/USD"] * side) for side in (4, 5, 7, 12)
    ]
    (path := tmp_path / "report.html").write_text(
        render_report(Report("Sizes", "", {}, lambda: [Section("Maps", figures=figures)])), encoding="utf-8"
    )
    visit(tab, path.as_uri())
    numbers = tab.locator(".heatmap-label text")
    assert set(numbers.all_text_contents()) == {"-0.997"}
    assert min(numbers.evaluate_all("all => all.map(one => parseFloat(one.style.fontSize))")) >= 9
