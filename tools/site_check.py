"Check the built docs site: every local link and anchor resolves, and nothing is fetched from elsewhere."

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup


@cache
def page(path: Path) -> Any:
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def faults(site: Path) -> Iterator[str]:
    for path in site.rglob("*.html"):
        for tag in page(path).find_all(["a", "img", "script", "link"]):
            url = urlsplit(tag.get("href") or tag.get("src") or "")
            if url.netloc and tag.name != "a":
                yield f"{path}: fetches {url.geturl()}"
            elif not url.scheme and (url.path or url.fragment):
                target = (
                    ((site if url.path.startswith("/") else path.parent) / unquote(url.path).lstrip("/"))
                    if url.path
                    else path
                )
                if not target.exists():
                    yield f"{path}: no {url.path}"
                elif (
                    url.fragment
                    and target.suffix == ".html"
                    and not page(target.resolve()).find(id=unquote(url.fragment))
                ):
                    yield f"{path}: no anchor {url.geturl()}"
    for path in (site / "experiments").glob("*.html"):
        if not page(path).select("main img"):
            yield f"{path}: a report without figures"


if __name__ == "__main__":
    site = Path(sys.argv[1]).resolve()
    found = sorted(set(faults(site)))
    print(*found, f"{len(list(site.rglob('*.html')))} pages, {len(found)} faults", sep="\n")
    sys.exit(bool(found) or not (site / "experiments" / "quota.html").exists())
