"Processors that nbdev applies to each notebook while it builds the docs site. `pyproject.toml` names them."

import json
import re
from pathlib import Path
from typing import Any

import nbformat
from fastcore.nbio import NbCell

from inherit_nb.core.settings import ROOT
from inherit_nb.study.report import headline_first
from tools.finish_site import downloads


class committed_report:
    "Make an experiment's page from its committed report, so that nothing is simulated to build the site."

    def __init__(self, nb: Any) -> None:
        self.nb = nb

    def end(self) -> None:
        "Replace the cells, once nbdev's own processors have finished."
        path = Path(self.nb.path_)
        if path.parent.name != "experiments":
            return
        report = nbformat.read(ROOT / "reports" / path.stem / "report.ipynb", 4)
        title, *rest = headline_first([cell for cell in report.cells if cell.cell_type != "raw"])
        heading, _, text = title["source"].partition("\n")
        front = nbformat.v4.new_raw_cell(f"---\ntitle: {json.dumps(heading[2:])}\ncode-fold: true\n---")
        links = [f"[{name}]({path.stem}/{name}){{download={name}}}" for name in downloads(path.stem)]
        files = f"## Downloads\n\nThe runs, the tables and the figures of this page: {', '.join(links)}."
        page = [front, {**title, "source": text}, *rest, nbformat.v4.new_markdown_cell(files)]
        self.nb.cells = [NbCell(i, {**cell, "directives_": {}}) for i, cell in enumerate(page)]


def fold_exports(cell: Any) -> None:
    "Show the cells marked `exports`, which hold the rules. Fold those marked `export` under the names they define."
    if "default_exp" in cell.directives_:
        del cell["source"]
    elif "export" in cell.directives_:
        names = re.findall(r"^(?:def|class) (\w+)", cell.source, re.M)
        names = names or ["imports" if "import " in cell.source else "constants"]
        summary = ", ".join(f"`{name}`" for name in names)
        cell.source = f'#| code-fold: true\n#| code-summary: "{summary}"\n{cell.source}'


def static_html(cell: Any) -> None:
    "Pass HTML outputs as Markdown. Otherwise Quarto fetches two scripts from elsewhere, in case they are widgets."
    for output in cell.get("outputs", []):
        if markup := "".join(output.get("data", {}).get("text/html", "")):
            output["data"] = {"text/markdown": [f"```{{=html}}\n{markup}\n```"]}
