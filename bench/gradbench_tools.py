"""A checkout of GradBench, and the tools that answer its evals, without its containers."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from protocol import EngineError, Message
from setting import HERE, call, note

REPOSITORY = "https://github.com/gradbench/gradbench"
COMMIT = "f26651a7bcc120654fa895adecaf371b8cc059c5"

Tool = Callable[[Message], Message]


def fetch(checkout: Path) -> Path:
    if not (checkout / "evals").exists():
        call("git", "init", "--quiet", checkout)
        call("git", "-C", checkout, "fetch", "--depth=1", REPOSITORY, COMMIT)
        call("git", "-C", checkout, "checkout", "--quiet", "FETCH_HEAD")
    return checkout


@dataclass(frozen=True)
class Suite:
    checkout: Path
    directory: Path
    """Where the evals run. They look there for their data and for the programs that check them."""
    python: Path

    @property
    def package(self) -> Path:
        return self.checkout / "python/gradbench/gradbench"

    def enter(self) -> None:
        """Sets what the tools inherit. JAX takes its thread count from the affinity alone."""
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
        os.environ.update(
            PYTHONPATH=str(self.package.parent),
            PYTHONDONTWRITEBYTECODE="1",
            JAX_PLATFORMS="cpu",
            OMP_NUM_THREADS="1",
        )
        (self.directory / "include").mkdir(parents=True, exist_ok=True)
        (self.directory / "include/json.hpp").write_text("#include <nlohmann/json.hpp>\n")
        (self.directory / "evals").unlink(missing_ok=True)
        (self.directory / "evals").symlink_to(self.checkout / "evals")

    def implements(self, tool: str, name: str) -> bool:
        return name in (self.checkout / "tools" / tool / "evals.txt").read_text().split()

    def compiled(self, tool: str, name: str) -> Tool:
        """One of the C++ entries, with the flags of its own makefile."""
        program = self.directory / "tools" / tool / "bin" / name
        if not program.exists():
            note(f"compiling {tool}/{name}")
            program.parent.mkdir(parents=True, exist_ok=True)
            flags = ["-std=c++17", "-O3", "-march=native", "-w"]
            flags += [f"-I{self.directory / 'include'}", f"-I{self.checkout / 'cpp'}"]
            call("c++", *flags, self.checkout / "tools" / tool / f"{name}.cpp", "-o", program)

        def answer(message: Message) -> Message:
            command = [str(program), "/dev/stdin", message["function"]]
            text = json.dumps(message["input"])
            done = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
            lines = done.stdout.splitlines()[1:]
            return {"success": True, "timings": [json.loads(line) for line in lines]}

        return answer

    @contextmanager
    def process(self, *command: str | Path) -> Iterator["subprocess.Popen[str]"]:
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, cwd=self.directory, stdin=pipe, stdout=pipe, text=True
        ) as it:
            yield it

    @contextmanager
    def served(self, *command: str | Path) -> Iterator[Tool]:
        """A tool that speaks the protocol itself."""
        with self.process(*command) as process:

            def answer(message: Message) -> Message:
                assert process.stdout
                print(json.dumps(message), file=process.stdin, flush=True)
                if not (line := process.stdout.readline()):
                    raise EngineError(f"{command[-1]} ended with status {process.wait()}")
                response: Message = json.loads(line)
                return response

            yield answer

    @contextmanager
    def jax(self) -> Iterator[Tool]:
        entry = self.package / "tools/jax/run.py"
        with self.served(self.python, HERE / "gradbench_jax.py", entry) as tool:

            def answer(message: Message) -> Message:
                # A first call compiles, which would use up the time that the runs are given.
                tool(message | {"input": message["input"] | {"min_runs": 1, "min_seconds": 0}})
                return tool(message)

            yield answer
