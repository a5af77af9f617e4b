"""The decoding of changing_shapes.cpp in llama.cpp, which pip compiles for this processor.

The model has SmolLM2-135M's shapes in Q4_0, and random weights, on which the time does not depend.
"""

from pathlib import Path

import gguf
import llama_cpp
import numpy

import protocol

WIDTH, SHARED_WIDTH, HIDDEN, LAYERS, HEADS, VOCABULARY = 576, 192, 1536, 30, 9, 49152
MATRICES = {
    "attn_q": (WIDTH, WIDTH),
    "attn_k": (SHARED_WIDTH, WIDTH),
    "attn_v": (SHARED_WIDTH, WIDTH),
    "attn_output": (WIDTH, WIDTH),
    "ffn_gate": (HIDDEN, WIDTH),
    "ffn_up": (HIDDEN, WIDTH),
    "ffn_down": (WIDTH, HIDDEN),
}


def write_model(path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS * SHARED_WIDTH // WIDTH)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("none")
    matrices, norms = {"token_embd": (VOCABULARY, WIDTH)}, ["output_norm"]
    for layer in range(LAYERS):
        matrices |= {f"blk.{layer}.{name}": shape for name, shape in MATRICES.items()}
        norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]
    random, kind = numpy.random.default_rng(0), gguf.GGMLQuantizationType.Q4_0
    for name, shape in matrices.items():
        blocks = gguf.quants.quantize(random.standard_normal(shape, "float32") / 50, kind)
        writer.add_tensor(f"{name}.weight", blocks, raw_dtype=kind)
    for name in norms:
        writer.add_tensor(f"{name}.weight", numpy.ones(WIDTH, "float32"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def decode(model: llama_cpp.Llama) -> None:
    model.reset()
    tokens = list(range(2000, 2032))
    for _ in range(49):
        model.eval(tokens)
        logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
        tokens = [int(numpy.ctypeslib.as_array(logits, (VOCABULARY,)).argmax())]


def main() -> None:
    job = protocol.read_job()
    if not Path(job["model"]).exists():
        write_model(Path(job["model"]))
    threads = {"n_threads": job["threads"], "n_threads_batch": job["threads"]}
    model = llama_cpp.Llama(job["model"], n_ctx=128, verbose=False, **threads)
    protocol.serve({}, lambda: decode(model))


if __name__ == "__main__":
    main()
