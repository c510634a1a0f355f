"""Pages of `explore`, opened in Chromium."""

import contextlib
import shlex
import shutil
from pathlib import Path

import pytest
from support import parse, rows


@contextlib.contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


class Opened:
    """A page that notes every complaint of the console, and every request but the one for itself."""

    def __init__(self, browser, path, width=1200, **settings):
        address = Path(path).resolve().as_uri()
        self.problems = []
        self.tab = browser.new_page(viewport={"width": width, "height": 900}, **settings)
        self.tab.on("console", lambda message: self.problems.append(message.text))
        self.tab.on("pageerror", lambda error: self.problems.append(str(error)))
        self.tab.on("request", lambda asked: asked.url != address and self.problems.append(asked.url))
        self.tab.goto(address)
        self.settle()

    def settle(self):
        for _ in range(3):
            self.tab.evaluate("new Promise(requestAnimationFrame)")

    def section(self, name):
        return self.tab.locator(f"#section-{name}")

    def names(self):
        return self.tab.locator("section").evaluate_all("all => all.map(own => own.id.slice(8))")

    def picture(self):
        self.settle()
        return self.tab.locator(".stage canvas").evaluate("canvas => canvas.toDataURL()")

    def download(self, name):
        with self.tab.expect_download() as download:
            self.tab.get_by_role("button", name=f"Download {name}.csv").click()
        return parse(Path(download.value.path()).read_bytes(), ",")

    def command(self, section):
        """The arguments of the first command at its end."""
        return shlex.split(self.section(section).locator("code").first.text_content())[1:]

    def result(self, section, *options):
        return rows(*self.command(section), *options)
