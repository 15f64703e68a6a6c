from corrwatch.visual.rendering import render_report
from tests.corrwatch.page import gallery


def test_a_report_draws_offline_keeps_names_as_text_and_flags_hindsight(tab, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(render_report(gallery.report()), encoding="utf-8")
    fetched = []
    tab.on("request", lambda request: fetched.append(request.url))
    tab.goto(path.as_uri())
    tab.wait_for_selector("html[data-drawn]", state="attached")

    assert [url for url in fetched if not url.startswith(("data:", "blob:"))] == [path.as_uri()]
    assert tab.locator(".plot:has(.main-svg)").count() == tab.locator(".plot").count() == 13
    assert tab.locator(".no-webgl").count() == 0

    assert tab.title() == "Gallery · corrwatch"
    assert tab.locator(".legendtext").first.text_content() == gallery.HOSTILE
    assert tab.locator(".ytitle").first.text_content() == gallery.HOSTILE
    tab.locator("[aria-label=Small] .nsewdrag").hover(position={"x": 3, "y": 3}, force=True)
    assert gallery.HOSTILE in tab.locator(".hovertext").text_content()
    assert tab.locator(".plot a, td a, .text a").count() == 0

    flagged = tab.locator("h3:has(.hindsight)").all_text_contents()
    assert [title.split()[0] for title in flagged] == ["Large", gallery.HOSTILE.split()[0]]
