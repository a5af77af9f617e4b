"""How the benchmark talks to an engine, which has a process of its own.

The engine gets its job as JSON in its only argument, and answers with one line of JSON. Then, for
each line with a number of seconds, it repeats its work that long and answers with the median time
in milliseconds. engine.cpp does the same for Pullback.
"""

import itertools
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Message = dict[str, Any]

CHECKED_STEPS = 4
LEAST_RUNS = 3


def read_job() -> Message:
    job: Message = json.loads(sys.argv[1])
    return job


def milliseconds_since(start: float) -> float:
    return 1000 * (time.perf_counter() - start)


def serve(first_answer: Message, run: Callable[[], object]) -> None:
    print(json.dumps(first_answer), flush=True)
    for line in sys.stdin:
        run()  # Another engine has had the caches.
        times: list[float] = []
        end = time.perf_counter() + float(line)
        while len(times) < LEAST_RUNS or time.perf_counter() < end:
            start = time.perf_counter()
            run()
            times.append(milliseconds_since(start))
        print(statistics.median(times), flush=True)


def serve_training(start: float, step: Callable[[Any], Any], targets: list[Any]) -> None:
    """The checked steps repeat one batch, so that a wrong update shows in the next loss. The timed
    ones cycle through labels that cannot be fitted, so that gradients never fade into denormals."""
    losses = [float(step(targets[0]))]
    start_ms = milliseconds_since(start)
    losses += [float(step(targets[0])) for _ in range(CHECKED_STEPS - 1)]
    labels = itertools.cycle(targets)
    serve({"start_ms": start_ms, "values": losses}, lambda: step(next(labels)))


class EngineError(Exception):
    pass


class Engine:
    """A started engine. It is suspended between turns, so that its idle threads cannot spin."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.answer: Message = self.receive()

    def receive(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise EngineError(f"{self.process.args!r} ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def median_ms(self, seconds: float) -> float:
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin, flush=True)
        return float(self.receive())

    def peak_mib(self) -> float:
        # ru_maxrss would start from the peak of the parent; this one starts anew at exec.
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def started(program: list[str], job: Message) -> Iterator[Engine]:
    command = [*program, json.dumps(job, default=os.fspath)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Engine(process)
        finally:
            process.send_signal(signal.SIGCONT)
