"What Quarto runs after it has made the site's pages: add the downloads, and let search find definitions first."

import base64
import json
import os
from pathlib import Path

import nbformat

REPORTS = Path(__file__).parent.parent / "reports"


def downloads(experiment: str) -> dict[str, bytes]:
    "The cube, tables and figures of a committed report, by file name."
    folder = REPORTS / experiment
    tables = [
        path for path in sorted(folder.glob("*.csv")) if path.name != "runs.csv"
    ]  # which is not committed
    files = {path.name: path.read_bytes() for path in [folder / "cube.nc", *tables]}
    cells = nbformat.read(folder / "report.ipynb", 4).cells
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    pictures = [base64.b64decode(data["image/png"]) for data in shown if "image/png" in data]
    return files | {f"figure-{number}.png": picture for number, picture in enumerate(pictures, 1)}


def add_downloads(site: Path) -> None:
    "Put each report's files in a folder beside its page."
    for page in (site / "experiments").glob("*.html"):
        page.with_suffix("").mkdir(exist_ok=True)
        for name, content in downloads(page.stem).items():
            (page.with_suffix("") / name).write_bytes(content)


def put_definitions_first(site: Path) -> None:
    "Search favours an exact title, so give each entry of the reference its own name as its title."
    entries = json.loads((site / "search.json").read_bytes())
    for entry in entries:
        if entry["href"].startswith("reference/"):
            if "#" not in entry["href"]:  # a whole page would be listed ahead of its better entries
                entry["href"] += "#title-block-header"
            elif entry["section"]:
                entry["title"] = entry["section"]
    (site / "search.json").write_text(json.dumps(entries), encoding="utf-8")


if __name__ == "__main__":
    built = Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"])
    if (built / "search.json").exists():  # Quarto also runs this after making the README
        add_downloads(built)
        put_definitions_first(built)
