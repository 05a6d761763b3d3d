"""Reports, opened in a real browser."""

import csv
import io
import itertools
import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
# Chromium drops downloads past ten a second, so this reads the file that the button offers.
OFFERED_TABLE = """() => new Promise((resolve) => {
  const { createObjectURL } = URL, { click } = HTMLAnchorElement.prototype;
  URL.createObjectURL = (blob) => resolve(blob.text());
  HTMLAnchorElement.prototype.click = () => {};
  document.getElementById("save-table").click();
  URL.createObjectURL = createObjectURL;
  HTMLAnchorElement.prototype.click = click;
})"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


class Reader:
    """What a reader does with a report."""

    def __init__(self, page):
        self.page = page

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def open(self, tab, row=0):
        self.page.click(f"#tab-{tab}")
        self.page.locator("#view summary").nth(row).click()

    def download(self, button):
        with self.page.expect_download() as started:
            self.page.click(button)
        return started.value

    def table(self):
        text = self.page.evaluate(OFFERED_TABLE)
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def slide(self, stop):
        self.page.locator("#slider").fill(str(stop))


@pytest.fixture
def read(browser, tmp_path):
    """Opens a result's report. A fault in the page, or any request from it, fails the test."""
    context, faults, numbers = browser.new_context(offline=True), [], itertools.count()

    context.set_default_timeout(10_000)

    def opened(result, **options):
        path = tmp_path / f"report-{next(numbers)}.html"
        result.report(path, **options)
        page, own = context.new_page(), (path.as_uri(), "data:", "blob:")
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(path.as_uri())
        return Reader(page)

    yield opened
    context.close()
    assert not faults
