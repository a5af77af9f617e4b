"""The engines, their files, and the variants of PyTorch that are fastest on this machine."""

import hashlib
import itertools
import json
import os
import subprocess
import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from protocol import Engine, Message, started
from workloads import Model

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
EXPORT_SOURCES = ["export.py", "networks.py", "real_networks.py"]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def call(*command: str | Path) -> None:
    subprocess.run(command, check=True, cwd=ROOT, stdout=sys.stderr)


def install_peers(directory: Path) -> Path:
    python = directory / "venv/bin/python"
    if not python.with_name("pip").exists():
        call(sys.executable, "-m", "venv", directory / "venv")
    call(python, "-m", "pip", "install", "--quiet", "--requirement", HERE / "requirements.txt")
    return python


def build_engine(name: str = "engine") -> Path:
    call("cmake", "--preset", "release", "--log-level=WARNING")
    call("cmake", "--build", "--preset", "release", "--target", f"bench_{name}")
    return ROOT / "build/release/bench" / name


@dataclass(frozen=True)
class Setting:
    directory: Path
    python: Path
    engine: Path
    threads: int
    rounds: int
    seconds: float
    eager_only: bool = False

    def enter(self) -> None:
        """Sets what the engines inherit. JAX takes its thread count from the affinity alone."""
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: self.threads])
        os.environ.update(
            OMP_NUM_THREADS=str(self.threads),
            TORCHINDUCTOR_CACHE_DIR=str(self.directory / "torch-cache"),
            # A pool of compiling processes would go on starting while an engine is timed.
            TORCHINDUCTOR_COMPILE_THREADS="1",
            JAX_PLATFORMS="cpu",
            JAX_COMPILATION_CACHE_DIR=str(self.directory / "jax-cache"),
            JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
        )
        (self.directory / "models").mkdir(parents=True, exist_ok=True)

    def pullback(self, task: str, **job: object) -> AbstractContextManager[Engine]:
        return started([str(self.engine)], {"task": task, "threads": self.threads, **job})

    def ask(self, task: str, **job: object) -> Message:
        with self.pullback(task, **job) as engine:
            return engine.answer

    def peer(self, name: str, **job: object) -> AbstractContextManager[Engine]:
        program = [str(self.python), str(HERE / f"{name}_engine.py")]
        return started(program, {"threads": self.threads, **job})

    def file(self, model: Model, suffix: str) -> Path:
        return model.file(self.directory, suffix)

    def job(self, model: Model) -> Message:
        batch = self.file(model, "batch.safetensors")
        optimizer = {"learning_rate": model.learning_rate, "is_lazy": model.is_lazy}
        return {"network": model.network, "batch": batch, **optimizer}

    def export(self, model: Model) -> None:
        """Writes the model's files, unless they were made from the same source."""
        sources = [(HERE / name).read_text() for name in EXPORT_SOURCES]
        digest = hashlib.sha256(repr([sources, model.network, model.shape]).encode()).hexdigest()
        stamp = self.file(model, "sha256")
        if not stamp.exists() or stamp.read_text() != digest:
            note(f"{model.name}: exporting")
            call(self.python, HERE / "export.py", self.directory, model.name)
            stamp.write_text(digest)

    def build(self, model: Model, shape: list[int | str], suffix: str = "safetensors") -> Path:
        """Builds the model with the C++ API, and saves it."""
        path = self.file(model, suffix)
        weights = self.file(model, "nhwc.safetensors")
        self.ask("build", network=model.network, shape=shape, weights=weights, model=path)
        return path

    def torch(self, model: Model, variant: Message) -> AbstractContextManager[Engine]:
        weights = self.file(model, "nchw.safetensors")
        return self.peer("torch", **self.job(model), weights=weights, **variant)

    def jax(self, model: Model) -> AbstractContextManager[Engine]:
        return self.peer("jax", **self.job(model), weights=self.file(model, "nhwc.safetensors"))

    def torch_modes(self, model: Model) -> list[str]:
        """The compiler does not take sparse gradients."""
        return ["eager"] if self.eager_only or model.is_lazy else ["eager", "compiled"]

    def fastest_torch(self, model: Model, mode: str) -> Message:
        """Tries each variant once, which also fills the compiler's cache, and keeps its time."""
        choices = {"mode": [mode]}
        if len(model.shape) == 4:
            choices["layout"] = ["NCHW", "NHWC"]
        if model.network == "maxout-cnn":
            choices["maxout"] = ["amax", "max", "maximum"]
        variants = {
            ", ".join(values): dict(zip(choices, values, strict=True))
            for values in itertools.product(*choices.values())
        }
        path = self.file(model, f"trials-{self.threads}.json")
        trials: dict[str, float] = json.loads(path.read_text()) if path.exists() else {}
        for name in sorted(variants.keys() - trials.keys()):
            with self.torch(model, variants[name]) as engine:
                trials[name] = min(engine.median_ms(self.seconds) for _ in range(2))
            note(f"{model.name}: PyTorch ({name}) takes {trials[name]:.4g} ms")
            path.write_text(json.dumps(trials, indent=2))
        return variants[min(variants, key=lambda name: trials[name])]
