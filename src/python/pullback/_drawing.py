"""Pictures of graphs for notebooks."""

import shutil
import subprocess

PATIENCE_SECONDS = 20


def svg(dot: str) -> str | None:
    """None without Graphviz, or for a graph too large to lay out. A notebook then shows text."""
    if not shutil.which("dot"):
        return None
    try:
        picture = subprocess.check_output(
            ["dot", "-Tsvg"], input=dot, encoding="utf-8", timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return None
    return picture[picture.index("<svg") :]
