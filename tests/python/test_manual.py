"""The manual's Python and C. A comment "Prints: " states a line of a page's output."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def program(page, language):
    text = "".join(re.findall(f"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S))
    stated = re.findall(r"Prints: (.*?)(?: \*/)?$", text, re.M)
    assert stated
    return text, stated


def test_python(tmp_path):
    text, stated = program("docs/python.md", "python")
    printed = subprocess.check_output([sys.executable, "-c", text], cwd=tmp_path, text=True)
    assert printed.splitlines() == stated


def test_c(tmp_path):
    text, stated = program("docs/c.md", "c")
    (tmp_path / "main.c").write_text(text)
    build = os.environ["PULLBACK_BUILD"]
    flags = [
        "-std=c99",
        "-Wall",
        "-Werror",
        f"-I{ROOT}/include",
        f"-L{build}",
        f"-Wl,-rpath,{build}",
    ]
    subprocess.run(["cc", "main.c", *flags, "-lpullback"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], cwd=ROOT, text=True)
    assert printed.splitlines() == stated
