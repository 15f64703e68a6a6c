import pytest

from corrwatch.archive import Archive
from tests.corrwatch.page.service import FIRST, measure, service_view


@pytest.fixture
def tab(browser, request):
    """A browser tab. A script error, a dialog or a breach of the content security policy fails the test."""
    page = browser.new_page(**getattr(request, "param", {"viewport": {"width": 1280, "height": 900}}))
    page.set_default_timeout(120_000)
    faults = []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def empty(tmp_path):
    """The view of a replaying service that has no data."""
    with Archive(tmp_path, writable=True) as archive:
        yield service_view(archive, replay=True)


@pytest.fixture
def view(empty):
    """The same after the twenty weekdays of 2 to 27 March 2020."""
    for offset in range(26):
        if offset % 7 < 5:
            measure(empty, FIRST + offset, 10.0 + offset % 4)
    return empty
