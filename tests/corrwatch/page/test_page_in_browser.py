import csv
import threading
from dataclasses import replace
from datetime import date

import pytest
from playwright.sync_api import expect
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import make_server

from corrwatch.clock import to_date, to_day
from corrwatch.page.app import make_app
from tests.corrwatch.page.service import FIRST, SCRIPT, StandIn, measure, raise_alert, reject_row, with_books

expect.set_options(timeout=60_000)


PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
ANOMALY = ".plot[aria-label=Anomaly]"


@pytest.fixture
def apps(view):
    """The page is under a prefix, such as a reverse proxy gives it."""
    return {"/risk": make_app(view)}


@pytest.fixture
def site(apps):
    server = make_server("127.0.0.1", 0, DispatcherMiddleware(NotFound(), apps), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    yield f"http://127.0.0.1:{server.port}/risk/"
    server.shutdown()


def visit(tab, url):
    tab.goto(url)
    tab.wait_for_selector("html[data-loaded]", state="attached")


def middle(element):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def x_range(tab):
    return tab.locator(ANOMALY).evaluate("plot => plot.layout.xaxis.range")


def tool(tab, plot, name):
    return tab.get_by_role("group", name=f"Tools for {plot}").get_by_role("button", name=name)


def test_names_stay_text_and_nothing_leaves_the_service(tab, view, site):
    raise_alert(view, FIRST + 25)
    reject_row(view)
    fetched = []
    tab.on("request", lambda request: fetched.append(request.url))
    visit(tab, site)
    expect(tab.locator(".sentence")).to_contain_text(f"{SCRIPT} moved most.")
    tab.click("#rows summary")
    expect(tab.locator("#rows code")).to_have_text(SCRIPT)

    tab.click("text=On 2020-03-27")
    expect(tab.locator(".multiples h4")).to_have_text(SCRIPT)
    expect(tab.locator(".coverage label").first).to_contain_text(f"{SCRIPT}75.0%")
    expect(tab.locator("[aria-label=Baseline] .xtick").first).to_have_text("<script>ale…")
    assert tab.locator("main script").count() == 0
    assert all(url.startswith((site, "data:", "blob:")) for url in fetched)


def test_it_updates_in_place_and_says_when_the_service_stops_answering(tab, view, site):
    reject_row(view)
    visit(tab, f"{site}watch/fx")
    tab.click("#rows summary")
    plot = tab.query_selector(ANOMALY)
    x, y = middle(plot)
    tab.mouse.move(x - 200, y)
    tab.mouse.down()
    tab.mouse.move(x + 200, y, steps=3)
    tab.mouse.up()
    expect(tab.locator(".zoombox")).to_have_count(0)
    zoom = x_range(tab)
    assert "2020-03-04" < zoom[0] < zoom[1] < "2020-03-25"

    measure(view, FIRST + 28, 41.5)
    raise_alert(view, FIRST + 28)
    expect(tab).to_have_title("FX: warning alert · corrwatch")
    expect(tab.locator(f"{ANOMALY} .legendtext").last).to_have_text("warning alert")
    assert plot.evaluate("plot => plot.isConnected") and x_range(tab) == zoom
    expect(tab.locator("#rows code")).to_be_visible()

    tab.mouse.dblclick(*middle(plot))
    expect(tab.locator(f"{ANOMALY} .scatterlayer .point")).to_be_visible()

    tab.context.set_offline(True)
    expect(tab.get_by_role("alert")).to_contain_text("The service is not answering")
    tab.context.set_offline(False)
    expect(tab.get_by_role("alert")).to_be_hidden()
    assert tab.url == f"{site}watch/fx", "a double click zooms out, and opens no day"


def test_plots_can_go_away_and_another_service_brings_its_own_banner(tab, view, apps, site, monkeypatch):
    visit(tab, f"{site}day/fx/latest")
    monkeypatch.setattr(StandIn, "view_day", staticmethod(lambda *_: None))
    measure(view, FIRST + 28, 12.0)
    expect(tab.locator(".plot")).to_have_count(2)
    expect(tab.locator(".plot-tools")).to_have_count(2)

    apps["/risk"] = make_app(replace(view, simulated=True))
    expect(tab.locator(".banner.simulated")).to_be_visible()
    expect(tab).to_have_title("FX, 2020-03-30 (simulated) · corrwatch")


def test_every_marker_among_years_of_days_opens_its_own_day(tab, view, site):
    with view.archive.transaction():
        for day in range(FIRST - 3000, FIRST):
            if to_date(day).weekday() < 5:
                measure(view, day, 10.0 + day * 7 % 11, state=1 + day // 200 % 5)
    # A Sunday with no reading, one day by itself, and two that lie on one another in the timeline.
    days = [FIRST - 2101, FIRST - 900, FIRST - 7, FIRST - 4]
    for day in days:
        raise_alert(view, day, live=False)
    visit(tab, f"{site}watch/fx")
    # The day's page is refused, so that the plots need not be drawn again for each marker.
    tab.route("**/day/**", lambda route: route.fulfill(status=204))
    for plot in ("Anomaly", "State"):
        markers = tab.locator(f"[aria-label={plot}] .scatterlayer .point").element_handles()
        for day, marker in zip(days, markers, strict=True):
            with tab.expect_request("**/day/**") as opened:
                tab.mouse.click(*middle(marker))
                if plot == "State" and day >= FIRST - 7:
                    tab.click(f".popup.pinned >> text={to_date(day)}")
            assert opened.value.url == f"{site}day/fx/{to_date(day)}"

    with tab.expect_request("**/day/**") as opened:
        tab.mouse.click(*middle(tab.locator("[aria-label=State] .bars .point").first))
    assert to_day(date.fromisoformat(opened.value.url[-10:])) % 200 < 3, "the first day of the stay"


@pytest.mark.parametrize("tab", [PHONE], indirect=True)
def test_on_a_phone_a_tap_offers_the_day_and_a_drag_can_zoom(tab, view, site):
    raise_alert(view, FIRST + 15)
    for path in ("", "alerts", "runbook", "watch/fx"):
        visit(tab, site + path)
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
    plot, tools = tab.locator(ANOMALY).bounding_box(), tool(tab, "Anomaly", "Zoom").bounding_box()
    assert tools["y"] >= plot["y"] + plot["height"]

    whole, fingers = x_range(tab), tab.context.new_cdp_session(tab)
    tool(tab, "Anomaly", "Zoom").tap()
    expect(tool(tab, "Anomaly", "Zoom")).to_have_attribute("aria-pressed", "true")
    x, y = middle(tab.locator(ANOMALY))
    for kind, places in ("Start", [-60]), ("Move", [0]), ("Move", [100]), ("End", []):
        points = [{"x": x + place, "y": y} for place in places]
        fingers.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(tab.locator(".zoombox")).to_have_count(0)
    assert whole[0] < x_range(tab)[0] < x_range(tab)[1] < whole[1]
    tool(tab, "Anomaly", "Reset").tap()
    assert x_range(tab) == whole

    paper = tab.locator(f"{ANOMALY} .main-svg").first
    expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")
    tab.emulate_media(color_scheme="dark")
    expect(paper).to_have_css("background-color", "rgb(23, 28, 38)")

    x, y = middle(tab.locator(f"{ANOMALY} .scatterlayer .point"))
    tab.touchscreen.tap(x + 9, y - 6)
    expect(tab.locator(".popup a")).to_have_text("2020-03-17 FX correlations are unusual ›")
    assert tab.url == f"{site}watch/fx"
    tab.locator(".popup a").tap()
    expect(tab).to_have_url(f"{site}day/fx/2020-03-17")
    expect(tab.locator(".plot-tools")).to_have_count(6)
    assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_the_keyboard_keeps_its_link_and_reaches_a_day_and_its_numbers(tab, view, site):
    def tab_to(element):
        for _ in range(60):
            tab.keyboard.press("Tab")
            if element.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("Tab does not reach it")

    raise_alert(view, FIRST + 15)
    visit(tab, site)
    tab_to(tab.locator(".notices .time a"))
    raise_alert(view, FIRST + 25)
    expect(tab.locator(".notices .time a")).to_have_count(2)
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(f"{site}day/fx/2020-03-17")

    tab.wait_for_selector("html[data-loaded]", state="attached")
    tab_to(tool(tab, "Correlations", "Table"))
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("table", name="Correlations").locator("tr").nth(1)).to_have_text(f"{SCRIPT}1-0.8")
    tab_to(tool(tab, "Anomaly", "CSV"))
    with tab.expect_download() as download:
        tab.keyboard.press("Enter")
    rows = list(csv.reader(download.value.path().read_text().splitlines()))
    assert rows[0] == ["date", "score", "threshold", "warning alert"] and len(rows) == 21
    assert rows[12] == ["2020-03-17", "13", "30", "FX correlations are unusual"]

    tab.fill("[type=date]", "2020-03-06")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(f"{site}day/fx/2020-03-06")


def test_twenty_watches_in_trouble_fit_the_first_screen_and_a_link_opens_one(tab, view, apps, site):
    view = with_books(view, 19)
    for name in view.watches:
        raise_alert(view, FIRST + 25, watch=name)
    apps["/risk"] = make_app(view)
    visit(tab, site)
    expect(tab.locator("#book18 .since")).to_be_in_viewport()
    expect(tab.locator("#fx .sentence")).to_be_hidden()
    tab.goto(f"{site}#fx")
    expect(tab.locator("#fx .sentence")).to_be_in_viewport()
