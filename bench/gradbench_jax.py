"""Runs GradBench's JAX entry, whose path is the argument, but makes it wait for each result.

JAX returns before it has computed, so the entry as it stands times only the dispatch.
"""

import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from gradbench import wrap

timed = wrap.multiple_runs


def timed_to_the_end(**options: Any) -> Callable[[Any], Any]:
    return lambda function: timed(**options)(lambda x: jax.block_until_ready(function(x)))


if __name__ == "__main__":
    wrap.multiple_runs = timed_to_the_end
    entry = sys.argv.pop()
    sys.path.insert(0, str(Path(entry).parent))
    runpy.run_path(entry, run_name="__main__")
