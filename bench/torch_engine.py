"""A training step in PyTorch."""

import time

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

import networks
import protocol


def main() -> None:
    job = protocol.read_job()
    torch.set_num_threads(job["threads"])
    batch = load_file(job["batch"])
    x = batch["x"]

    start = time.perf_counter()
    network = networks.build(job["network"], True, job.get("maxout", "amax"), job["is_lazy"])
    network.load_state_dict(load_file(job["weights"]))
    if job.get("layout") == "NHWC":
        network.to(memory_format=torch.channels_last)
        x = x.to(memory_format=torch.channels_last)
    rate = job["learning_rate"]
    sparse = [network.table.weight] if job["is_lazy"] else []
    dense = [each for each in network.parameters() if all(each is not table for table in sparse)]
    optimizers = [torch.optim.Adam(dense, rate, fused=True)]
    optimizers += [torch.optim.SparseAdam([table], rate) for table in sparse]

    def loss_of(target: Tensor) -> Tensor:
        return functional.cross_entropy(network(x), target)

    forward = torch.compile(loss_of, dynamic=False) if job["mode"] == "compiled" else loss_of

    def step(target: Tensor) -> Tensor:
        for optimizer in optimizers:
            optimizer.zero_grad()
        loss = forward(target)
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
        return loss.detach()

    protocol.serve_training(start, step, [row.clone() for row in batch["targets"]])


if __name__ == "__main__":
    main()
