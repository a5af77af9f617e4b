"""Writes what all engines start from: a model's ONNX file, its weights, a batch and its FLOPs."""

import sys
import warnings
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import networks
import real_networks
from workloads import CLASSES, MODELS, Model

LABEL_SETS = 16


@torch.no_grad()
def resemble_trained(network: nn.Module, batch: Tensor) -> None:
    """Exporters drop weights of zeros and merge equal ones, and unfitted statistics let the
    activations of a deep network vanish or explode. A trained model has neither."""
    for parameter in network.parameters():
        if parameter.min() == parameter.max():
            parameter.add_(0.05 * torch.randn_like(parameter))
    torch.optim.swa_utils.update_bn([batch], network)


def channels_last(network: nn.Module) -> dict[str, Tensor]:
    """The weights for engines that hold images as NHWC."""
    weights = {
        name: value.permute(0, 2, 3, 1) if value.dim() == 4 else value
        for name, value in network.state_dict().items()
        if value.is_floating_point()
    }
    if isinstance(network, networks.MaxoutCnn):
        weights["dense.weight"] = weights["dense.weight"].unflatten(1, (64, -1)).mT.flatten(1)
        weights |= {name: weights[name].flatten() for name in ["scale", "shift"]}
    return {name: value.contiguous() for name, value in weights.items()}


def count_flops(network: nn.Module, x: Tensor, training: bool) -> int:
    """Those of direct convolutions and matrix products. The counter cannot see into the fused
    kernels for attention and LSTM, so they are off."""
    with (
        torch.backends.mkldnn.flags(enabled=False),
        sdpa_kernel(SDPBackend.MATH),
        FlopCounterMode(display=False) as counter,
    ):
        logits = network(x)
        if training:
            logits.sum().backward()
    return int(counter.get_total_flops())


def export(model: Model, directory: Path) -> None:
    network = networks.build(model.network, model.training)
    sample = real_networks.sampler(model.network, len(model.shape))
    resemble_trained(network, sample((4, *model.shape[1:])))
    x = sample(model.shape)
    targets = torch.randint(CLASSES, (LABEL_SETS, model.shape[0]))
    network.eval()
    # The fast path of a transformer layer is one op that ONNX lacks.
    torch.backends.mha.set_fastpath_enabled(False)
    # The default exporter folds batch norm into the convolutions and stores literals as weights,
    # so that training its file would train another model. The tracing one can keep both apart.
    torch.onnx.export(
        network,
        (x,),
        model.file(directory, "onnx"),
        input_names=["x"],
        output_names=["logits"],
        dynamo=not model.training,
        do_constant_folding=not model.training,
        external_data=False,
        verbose=False,
    )
    if model.training:
        save_file(network.state_dict(), model.file(directory, "nchw.safetensors"))
    if model.training and not model.is_real:
        save_file(channels_last(network), model.file(directory, "nhwc.safetensors"))
    save_file({"x": x, "targets": targets}, model.file(directory, "batch.safetensors"))
    model.file(directory, "flops").write_text(str(count_flops(network, x, model.training)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for argument in sys.argv[2:]:
        export(MODELS[argument], Path(sys.argv[1]))
