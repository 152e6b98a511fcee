import json
from pathlib import Path


def notebook_text(*cells):
    """A notebook as Jupyter saves it. A cell that starts with `md:` is Markdown."""
    stored = []
    for text in cells:
        if text.startswith("md:"):
            stored.append({"cell_type": "markdown", "metadata": {}, "source": [text[3:]]})
        else:
            lines = text.splitlines(keepends=True)
            stored.append(
                {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": [], "source": lines}
            )
    metadata = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    return json.dumps({"cells": stored, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}, indent=1)


def write_notebook(*cells, name="nb.ipynb"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(notebook_text(*cells), encoding="utf-8")
    return path
