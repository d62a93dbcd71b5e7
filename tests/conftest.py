import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from outskirts.cli import build_app
from tests.optional import needs


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    """Run a command in an empty folder. Give its JSON facts, or with `fails` its error line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False, stdin=None):
        words = [*map(str, arguments), "--json"]
        done = CliRunner().invoke(build_app(), words, input=stdin, catch_exceptions=False)
        assert done.exit_code == (2 if fails else 0), done.output
        return done.stderr if fails else json.loads(done.stdout)

    return run


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    needs("chromium", bool(program))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser):
    """Open a page on a narrow screen, and check that it is whole, quiet and self-contained."""
    page, complaints, requests = browser.new_page(viewport={"width": 400, "height": 800}), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(path):
        assert Path(path).stat().st_size < 5_000_000
        page.goto(Path(path).resolve().as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield open_report
    page.close()
    assert not complaints
    assert all(url.startswith("data:") or url.endswith(".html") for url in requests)
    assert not any(url.startswith("http") for url in requests)
