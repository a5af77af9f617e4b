// Writes the first corpus of each target, from the ops' samples and from tensors of every dtype.
//
//   fuzz_seeds DIRECTORY
#include <fmt/format.h>
#include <zlib.h>

#include <fstream>

#include "fuzz/trainee.hpp"
#include "graph/build.hpp"
#include "pullback/op_def.hpp"
#include "pullback/transform.hpp"

namespace {

using namespace pullback;
using namespace std::string_literals;
namespace fs = std::filesystem;

void write(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

// Integers are stored, so that mutations reach indices and settings. Other inputs are fed or
// stored.
Graph graph_of(const OpDef& op, const Sample& sample, bool fed) {
  Graph graph;
  std::vector<Var> inputs;
  for (const std::optional<Tensor>& value : sample.inputs) {
    const std::string name = fmt::format("x{}", inputs.size());
    if (!value) {
      inputs.emplace_back();
    } else if (fed && is_floating(value->dtype()) &&
               input_spec(op, inputs.size()).role != Role::setting) {
      inputs.push_back(graph.input(name, value->dtype(), to_shape(value->shape())));
    } else {
      // Few digits keep the text short.
      const bool rounds = value->dtype() == float64;
      inputs.push_back(graph.constant(name, rounds ? value->cast(bfloat16).cast(float64) : *value));
    }
  }
  graph.set_outputs(graph.apply(op.name, inputs, sample.attrs, sample.outputs));
  return with_float_dtype(graph, float32);
}

void write_graphs(const fs::path& corpus) {
  for (const OpDef* op : all_ops()) {
    Sampler sampler;
    int count = 0;
    for (const Sample& sample : op->samples(sampler)) {
      if (!sample.error.empty()) continue;
      const std::string name = fmt::format("{}-{}", op->name, count++);
      const Graph graph = graph_of(*op, sample, count != 2);
      write(corpus / "json" / name, to_json(graph));
      try {
        if (count <= 3) write(corpus / "onnx" / name, to_onnx(graph));
      } catch (const Error&) {
        continue;  // ONNX has nothing like it.
      }
    }
  }
}

void write_tensors(const fs::path& corpus) {
  NamedTensors tensors;
  for (int i = 0; i <= static_cast<int>(float64); ++i) {
    const auto dtype = static_cast<DType>(i);
    const std::string name(to_string(dtype));
    tensors[name] = Tensor::full(dtype, Ints(i % 4, 2), 1);
    if (dtype != bfloat16) save_tensor(tensors[name], corpus / "npy" / name);
  }
  save_tensors(tensors, corpus / "safetensors/tensors", {{"note", "text"}});
  tensors.erase("bfloat16");
  save_tensors(tensors, corpus / "npz/all.npz");
  save_tensors({*tensors.begin()}, corpus / "npz/one.npz");
  const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }";
  write(corpus / "npy/fortran",
        "\x93NUMPY\2\0"s + static_cast<char>(header.size()) + "\0\0\0"s + header + "aabbccddeeff");
  for (const auto& [code, width] : {std::pair('\x08', 1), {'\x0b', 2}, {'\x0d', 4}, {'\x0e', 8}}) {
    const fs::path path = corpus / "idx" / std::to_string(width);
    const std::string bytes =
        "\0\0"s + code + "\2\0\0\0\2\0\0\0\3"s + std::string(std::size_t{6} * width, 'a');
    write(path, bytes);
    gzFile file = gzopen((path.string() + ".gz").c_str(), "wb");
    gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
    gzclose(file);
  }
}

void write_tables(const fs::path& corpus) {
  int count = 0;
  for (const char* table :
       {"a,b,kind\n1.5,2,fern\n-3e2,4,oak\n", ",A,B,Kind\r\n0,\"1,234.5\",true,'=1\r\n1,2,3,x\r\n",
        "\xef\xbb\xbfTitle;;\n\na;b;kind\n1,5;1.234;\"x;\"\"y\"\n2;3;z\n",
        "# a b kind\n1.0D+00 2 0\n3 4 1\n", "1\t2\tx\n3\t4\tx\n", "sep=;\na\n1,5\n2,25\n"})
    write(corpus / "csv" / std::to_string(count++), table);
}

// A program, a zero byte, and its parameters.
void write_paddle_models(const fs::path& corpus) {
  const auto read = [](const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  for (fs::path path : fs::directory_iterator(PULLBACK_SOURCE_DIR "/tests/fixtures/paddle")) {
    if (path.extension() != ".json") continue;
    const std::string program = read(path);
    write(corpus / "paddle" / path.stem(),
          program + '\0' + read(path.replace_extension(".pdiparams")));
  }
}

void write_checkpoints(const fs::path& corpus) {
  fuzz::Trainee trainee;
  save_model(trainee.model, corpus / "safetensors/model.safetensors");
  for (int step = 1; step <= 3; ++step) {
    const fs::path path = corpus / "safetensors" / fmt::format("checkpoint-{}", step);
    trainee.take_step();
    trainee.trainer.save_checkpoint(path, {{"note", "text"}});
    trainee.trainer.load_checkpoint(path);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const fs::path corpus = argv[1];
  for (const char* target : {"json", "onnx", "paddle", "safetensors", "npy", "npz", "idx", "csv"})
    fs::create_directories(corpus / target);
  write_tensors(corpus);
  write_tables(corpus);
  write_paddle_models(corpus);
  write_checkpoints(corpus);
  write_graphs(corpus);
}
