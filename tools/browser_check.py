"Try the built docs site in Chromium as a reader would: the sidebar, two screen widths, and search."

import shutil
import sys
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Page, expect, sync_playwright

WIDTHS = 1280, 390
SEARCHES = "quota", "step_norm", "contrast", "learning_rate", "simulate", "capped_time"
TOO_WIDE = """() => {
    document.querySelectorAll('details').forEach(fold => fold.open = true);
    const boxes = [document.documentElement, ...document.querySelectorAll('main pre, main div.sourceCode')];
    return boxes.filter(box => box.scrollWidth > box.clientWidth + 1)
        .map(box => box === document.documentElement ? 'the page' : box.innerText.slice(0, 40));
}"""


def sidebar_faults(page: Page, pages: list[str]) -> Iterator[str]:
    "Every page is listed, every entry leads somewhere, and a keyboard can open a section and enter it."
    links = page.locator("#quarto-sidebar li a[href]").evaluate_all(
        "links => links.map(link => link.pathname)"
    )
    for missing in sorted(set(pages) - {link.lstrip("/") or "index.html" for link in links}):
        yield f"{missing}: not in the sidebar"
    for dead in page.locator("#quarto-sidebar li:not(:has(a[href]))").all_text_contents():
        yield f"sidebar: {dead.strip()!r} leads nowhere"
    page.locator("#quarto-sidebar li a[href]").first.focus()
    for _ in range(10):
        page.keyboard.press("Tab")
        if target := page.locator(":focus").get_attribute("data-bs-target"):
            page.keyboard.press("Enter")
            expect(page.locator(target)).to_be_visible()
            page.keyboard.press("Tab")
            expect(page.locator(f"{target} :focus")).to_have_count(1)
            return
    yield "sidebar: Tab reaches no section"


def search_faults(page: Page, home: str) -> Iterator[str]:
    "A name's entry in the reference is among the first three hits."
    for name in SEARCHES:
        page.goto(home)
        page.locator("#quarto-search input").fill(name)
        hits = page.locator("a.search-result-link")
        hits.first.wait_for()
        first = hits.evaluate_all("hits => hits.slice(0, 3).map(hit => hit.href)")
        if not any("/reference/" in hit and urlsplit(hit).fragment == name for hit in first):
            yield f"search: {name} gives {[hit.removeprefix(home) for hit in first]}"


def width_faults(page: Page, home: str, pages: list[str]) -> Iterator[str]:
    "No page, and no block of code or of printed output, has to be scrolled sideways."
    for path in pages:
        page.goto(home + path)
        for width in WIDTHS:
            page.set_viewport_size({"width": width, "height": 900})
            for what in page.evaluate(TOO_WIDE):
                yield f"{path}: too wide at {width} px: {what!r}"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        "Requests are not worth printing."


def faults(site: Path) -> Iterator[str]:
    pages = sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html"))
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=str(site)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home = f"http://127.0.0.1:{server.server_port}/"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("google-chrome")
        )
        page = browser.new_page(viewport={"width": WIDTHS[0], "height": 900})
        page.goto(home)
        yield from sidebar_faults(page, pages)
        yield from search_faults(page, home)
        yield from width_faults(page, home, pages)


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]).resolve()))
    print(*found, f"{len(found)} faults in Chromium", sep="\n")
    sys.exit(bool(found))
