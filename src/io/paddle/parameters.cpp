// A .pdiparams file: tensors without names, in the order of their parameters' names.
#include <algorithm>

#include "core/format.hpp"
#include "core/memory.hpp"
#include "io/onnx/message.hpp"
#include "io/paddle/program.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::paddle {
namespace {

// A TensorDesc of Paddle's framework.proto.
io::RawLayout read_description(std::string_view bytes) try {
  static const std::map<std::int64_t, DType> dtypes = {
      {0, boolean}, {1, int16},   {2, int32},  {3, int64}, {4, float16},
      {5, float32}, {6, float64}, {20, uint8}, {21, int8}, {22, bfloat16}};
  std::int64_t type = -1;
  Ints shape;
  for (onnx::Message message(bytes); message.next();) {
    if (message.is(1)) type = message.integer();
    if (message.is(2)) message.append_integers(shape);
  }
  if (dtypes.contains(type)) return {dtypes.at(type), shape};
  fail("its type {} is not supported.", type);
} catch (const protozero::exception&) {
  fail("its description is damaged.");
}

class TensorStream {
 public:
  explicit TensorStream(const io::InputFile& file) : file_(file) {}

  bool is_at_end() const { return offset_ == file_.size(); }

  Tensor next(const Declared& declared) {
    // A version, the number of levels of ragged rows, and another version.
    if (number(4) != 0 || number(8) != 0 || number(4) != 0)
      fail("this is not the .pdiparams file that paddle.jit.save writes, or it is damaged.");
    const io::RawLayout layout = read_description(take(number(4)).bytes);
    if (layout.dtype != declared.dtype || layout.shape != declared.shape) {
      fail("the file has {}{} where the program has shape {}. Are they of the same save?",
           layout.dtype, layout.shape, declared.shape);
    }
    return io::read_tensor(layout.dtype, layout.shape, file_,
                           skip(dense_bytes(layout.dtype, layout.shape)));
  }

 private:
  std::uint64_t skip(std::uint64_t count) {
    io::require_bytes(count, file_.size() - offset_, "its next part");
    return std::exchange(offset_, offset_ + count);
  }
  io::FileBytes take(std::uint64_t count) { return file_.read(skip(count), count); }
  std::uint64_t number(std::size_t size) {
    return io::decode_unsigned(take(size).bytes, std::endian::little);
  }

  const io::InputFile& file_;
  std::uint64_t offset_ = 0;
};

}  // namespace

std::map<Id, Tensor> read_parameters(const Program& program, const io::InputFile& file) {
  std::vector<Parameter> stored = program.parameters;
  std::erase_if(stored, [](const Parameter& each) { return !each.is_stored; });
  std::ranges::sort(stored, {}, &Parameter::name);
  TensorStream stream(file);
  std::map<Id, Tensor> values;
  for (const Parameter& parameter : stored) {
    with_context([&] { return fmt::format("\"{}\"", parameter.name); },
                 [&] { values[parameter.value.id] = stream.next(parameter.value); });
  }
  if (!stream.is_at_end())
    fail("it has more than the program's {} parameters. Are they of the same save?", stored.size());
  file.require_unchanged();
  return values;
}

}  // namespace pullback::paddle
