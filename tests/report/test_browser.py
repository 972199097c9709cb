import shutil

import pytest

from finmr.report.page import render_report

pytestmark = pytest.mark.slow

OFFLINE_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE_ARGUMENTS)


@pytest.mark.parametrize("fixture_name", ["summary", "markup_summary"])
def test_page_makes_no_requests_logs_no_errors_and_fits_the_print_width(
    browser, fixture_name, request, tmp_path
):
    path = tmp_path / "report.html"
    path.write_text(render_report(request.getfixturevalue(fixture_name)), "utf-8")
    page, requests, errors = browser.new_page(viewport={"width": 695, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in "console", "pageerror":
        page.on(event, lambda error: errors.append(error))
    page.goto(path.as_uri())
    page.emulate_media(media="print")
    assert requests == [path.as_uri()]
    assert errors == []
    assert page.locator("nav").is_hidden()  # the content security policy allowed the style sheet
    assert page.evaluate("document.documentElement.scrollWidth") <= 695


def test_markup_in_names_stays_text(browser, markup_summary):
    page = browser.new_page()
    page.set_content(render_report(markup_summary))
    assert page.locator("script, img").count() == 0
    assert page.title().startswith("</title><script>target")
    assert "<script>alert('column')</script>" in page.inner_text("#suspicious")
    assert "<script>alert(7)</script>" in page.inner_text("#bins")
    assert "<script>alert('label')</script>" in page.inner_text("#data")
    assert "</svg><img" in page.get_by_label("SU between pairs of features").text_content()
