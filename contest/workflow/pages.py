"""HTML copies: of one executed notebook, and of the whole companion with its links."""

import re
import shutil
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

_LOCAL_PAGE = re.compile(r"(\]\((?!\w+://)[^)\s#]+)\.(?:ipynb|md)(?=[)#])")
_STYLE = """<style>
main {max-width: 62em; margin: auto}
.jp-OutputArea-output pre {word-break: normal}
.jp-RenderedMarkdown th {text-align: left}
</style></head>"""


def write_html(notebook: NotebookNode, path: Path) -> None:
    """Write a notebook, with its figures, as one HTML file."""
    exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
    exporter.log.disabled = True  # it warns of every figure that has no alternative text
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page.replace("</head>", _STYLE, 1), encoding="utf-8")


def write_site(project: Path, site: Path) -> Path:
    """Copy the executed notebooks, the README and the docs to linked pages; return the first."""
    notebooks = sorted(project.glob("notebooks/*.ipynb"))
    texts = [*project.glob("*.md"), *project.glob("docs/*.md"), *project.glob("data/*.md")]
    for source in notebooks + texts:
        page = site / source.relative_to(project).with_suffix(".html")
        top = "../" * (len(source.relative_to(project).parts) - 1)
        links = [f"[README]({top}README.md)", f"[Overview]({top}notebooks/00_overview.ipynb)"]
        if source in notebooks:
            notebook = nbformat.read(source, as_version=4)
            at = notebooks.index(source)
            links += [f"[← {other.stem}]({other.name})" for other in notebooks[:at][-1:]]
            links += [f"[{other.stem} →]({other.name})" for other in notebooks[at + 1 :][:1]]
        else:
            notebook = new_notebook(cells=[new_markdown_cell(source.read_text("utf-8"))])
        menu = " · ".join(links)
        notebook.cells = [new_markdown_cell(menu), *notebook.cells, new_markdown_cell(menu)]
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _LOCAL_PAGE.sub(r"\1.html", cell.source)
            for shown in (output.get("data", {}) for output in cell.get("outputs", ())):
                if "text/markdown" in shown:
                    shown["text/markdown"] = _LOCAL_PAGE.sub(r"\1.html", shown["text/markdown"])
        write_html(notebook, page)
    if (project / "figures").is_dir():
        shutil.copytree(project / "figures", site / "figures", dirs_exist_ok=True)
    for name in ("LICENSE", "CITATION.cff"):
        shutil.copy(project / name, site)
    return Path(shutil.copy(site / "README.html", site / "index.html"))
