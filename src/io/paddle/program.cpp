#include "io/paddle/program.hpp"

#include "core/limits.hpp"
#include "io/json/json_data.hpp"

namespace pullback::paddle {
namespace {

using io::Json;
using io::JsonObject;
using io::list_of;
using io::read_text;

constexpr std::int64_t newest_version = 4;
constexpr auto read_integer = io::read_number<std::int64_t>;

JsonObject read_object(const Json& value) { return JsonObject(value); }

const Json& item(const Json& list, std::size_t index) {
  if (index >= io::read_list(list).size()) io::fail_expected("a longer list", list);
  return list[index];
}

const Json* itself(const Json& value) { return &value; }

// "1.conv2d" is of dialect 1.
std::string type_of(const JsonObject& object) {
  const std::string& name = object.get("#", read_text);
  return name.substr(name.find('.') + 1);
}

Declared read_declared(const Json& value) {
  static const std::map<std::string, DType> dtypes = {
      {"t_bool", boolean}, {"t_i8", int8},    {"t_i16", int16},     {"t_i32", int32},
      {"t_i64", int64},    {"t_ui8", uint8},  {"t_bf16", bfloat16}, {"t_f16", float16},
      {"t_f32", float32},  {"t_f64", float64}};
  Declared declared{JsonObject(value).get("%", read_integer)};
  const JsonObject type = JsonObject(value).get("TT", read_object);
  if (type_of(type) != "t_dtensor") return declared;
  const Json& parts = *type.get("D", itself);
  if (const auto found = dtypes.find(type_of(JsonObject(item(parts, 0)))); found != dtypes.end())
    declared.dtype = found->second;
  declared.shape = list_of(read_integer)(item(parts, 1));
  return declared;
}

// Its lists are [distributed, is a parameter, is clipped, name] and [persistable, stops the
// gradient, trainable].
Parameter read_parameter(const JsonObject& object) {
  Parameter parameter{read_text(item(*object.get("A", itself), 3)), object.get("O", read_declared)};
  if (const Json* flags = object.find("OA"); flags != nullptr && !flags->empty()) {
    parameter.is_stored = read_integer(item(*flags, 0)) != 0;
    parameter.is_trainable =
        read_integer(item(*flags, 1)) == 0 && read_integer(item(*flags, 2)) != 0;
  }
  return parameter;
}

// NOLINTBEGIN(misc-no-recursion): the depth of the JSON is bounded.
void read_regions(const Json& regions, Program& program, std::vector<Operation>& operations);

Operation read_operation(const JsonObject& object, Program& program) {
  const auto read_id = [](const Json& value) { return JsonObject(value).get("%", read_integer); };
  Operation operation{type_of(object), object.get("I", list_of(read_id)),
                      object.get("O", list_of(read_declared))};
  for (const JsonObject& attribute : object.get("A", list_of(read_object)))
    operation.attributes[attribute.get("N", read_text)] = attribute.get("AT", itself);
  if (const Json* regions = object.find("regions")) read_regions(*regions, program, operation.body);
  return operation;
}

void read_regions(const Json& regions, Program& program, std::vector<Operation>& operations) {
  for (const JsonObject& region : list_of(read_object)(regions)) {
    for (const JsonObject& block : region.get("blocks", list_of(read_object))) {
      const std::vector<JsonObject> all = block.get("ops", list_of(read_object));
      check_nodes(std::ssize(all));
      for (std::size_t i = 0; i < all.size(); ++i) {
        with_context([&] { return fmt::format("ops[{}]", i); },
                     [&] {
                       if (type_of(all[i]) == "p")
                         return program.parameters.push_back(read_parameter(all[i]));
                       operations.push_back(read_operation(all[i], program));
                     });
      }
    }
  }
}
// NOLINTEND(misc-no-recursion)

}  // namespace

bool is_program(const Json& document) {
  return document.contains("base_code") && !document.contains("format");
}

Program read_program(const Json& document) {
  const JsonObject root(document);
  const std::int64_t version = root.get("base_code", read_object).get("version", read_integer);
  if (version > newest_version)
    fail("this Paddle program has version {}, and those up to {} can be read.", version,
         newest_version);
  Program program;
  read_regions(*root.get("program", read_object).get("regions", itself), program,
               program.operations);
  return program;
}

}  // namespace pullback::paddle
