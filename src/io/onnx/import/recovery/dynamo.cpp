// Files of PyTorch's dynamo exporter, whose notes tell what went into each initialiser.
#include <cmath>

#include "core/fail.hpp"
#include "io/onnx/import/recovery/fx_notes.hpp"
#include "io/onnx/import/recovery/origins.hpp"
#include "io/onnx/import/recovery/patterns.hpp"
#include "io/onnx/import/recovery/recovery.hpp"
#include "io/onnx/import/recovery/ties.hpp"

namespace pullback::onnx {
namespace {

struct Invertible {
  std::string_view function, op;
  double (*inverse)(double);
};

constexpr Invertible invertibles[] = {
    {"exp", "Exp", [](double y) { return std::log(y); }},
    {"log", "Log", [](double y) { return std::exp(y); }},
    {"neg", "Neg", [](double y) { return -y; }},
    {"reciprocal", "Reciprocal", [](double y) { return 1 / y; }},
    {"sigmoid", "Sigmoid", [](double y) { return std::log(y / (1 - y)); }},
    {"softplus", "Softplus", [](double y) { return y + std::log(-std::expm1(-y)); }},
    {"sqrt", "Sqrt", [](double y) { return y * y; }},
    {"tanh", "Tanh", [](double y) { return std::atanh(y); }},
};

bool transposes(std::string_view function) {
  return is_among(function, {"m_t", "movedim", "numpy_t", "permute", "t", "transpose"});
}

// Each element of the result is another element of the arguments, so both train alike.
bool rearranges(std::string_view function) {
  return transposes(function) || takes_part(function) ||
         is_among(function, {"_to_copy", "_unsafe_view", "alias", "cat", "clone", "concat",
                             "contiguous", "flatten", "flip", "reshape", "roll", "squeeze", "stack",
                             "to", "type_as", "unflatten", "unsqueeze", "view", "view_as"});
}

bool looks_up(std::string_view function) {
  return is_among(function, {"embedding", "index", "index_select"});
}

bool repeats(std::string_view function) {
  return looks_up(function) || is_among(function, {"expand", "expand_as", "repeat", "tile"});
}

void refuse_training(NamedTensor& tensor, std::string_view cause) {
  tensor.metadata[std::string(untrainable_key)] =
      fmt::format("{}. Export with optimize=False.", cause);
}

std::string quoted_names(const std::set<std::string>& names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(fmt::format("\"{}\"", name));
  return list_in_words(quoted, "and");
}

class DynamoRecovery {
 public:
  explicit DynamoRecovery(Draft& draft) : draft_(draft), origins_(restore_operands(draft)) {}

  void run() {
    for (NamedTensor* tensor : draft_.undecided()) classify(*tensor);
    tie_forms();
    for (NamedTensor* tensor : draft_.undecided()) {
      if (std::ranges::any_of(origin(*tensor).steps, repeats) && is_trainable(*tensor))
        undo_repeats(*tensor);
    }
    for (NamedTensor* tensor : draft_.undecided()) {
      if (is_weight_of_linear(*tensor))
        restore_transposed(draft_, *tensor, *origin(*tensor).parameters.begin());
    }
    if (origins_.lost.empty()) return;
    const std::string cause =
        fmt::format("the exporter optimised {} away. Export with optimize=False.",
                    quoted_names({origins_.lost.begin(), origins_.lost.end()}));
    for (NamedTensor* tensor : draft_.undecided()) tensor->metadata.emplace(untrainable_key, cause);
  }

 private:
  const Origin& origin(const NamedTensor& tensor) const {
    static const Origin unknown;
    const auto found = origins_.of.find(tensor.name);
    return found == origins_.of.end() ? unknown : found->second;
  }

  static bool is_trainable(const NamedTensor& tensor) {
    return !tensor.metadata.contains(untrainable_key);
  }

  // A linear layer on more than two axes becomes a MatMul, and its weight is stored transposed.
  bool is_weight_of_linear(const NamedTensor& tensor) const {
    const Origin& from = origin(tensor);
    const std::vector<Use>& uses = draft_.uses(tensor.name);
    return from.is_folded && from.parameters.size() == 1 && from.buffers.empty() &&
           from.steps.empty() && !uses.empty() && std::ranges::all_of(uses, [](const Use& use) {
             return use.is({"MatMul"}) && use.input == 1 &&
                    read_call(*use.node).name.starts_with("linear");
           });
  }

  void classify(NamedTensor& tensor) {
    if (!origins_.of.contains(tensor.name)) {
      // A name with a dot is derived from a module's, as for the bias of a folded batch norm.
      if (tensor.value.size() == 1 && module_of(tensor.name).empty()) draft_.fix(tensor);
      return;
    }
    const Origin& from = origin(tensor);
    if (from.parameters.empty()) return draft_.fix(tensor);
    if (!from.is_folded || has_only_moved(tensor) || invert(tensor)) return;
    std::set<std::string> sources = from.parameters;
    sources.insert(from.buffers.begin(), from.buffers.end());
    refuse_training(tensor,
                    fmt::format("the exporter computed it from {}, and stored only the result",
                                quoted_names(sources)));
  }

  bool has_only_moved(const NamedTensor& tensor) const {
    const Origin& from = origin(tensor);
    // The other steps and the buffers gave the positions.
    if (looks_up(from.last_step)) return from.parameters.size() == 1;
    bool is_recurrent = false;
    for (const Use& use : draft_.uses(tensor.name)) {
      is_recurrent = is_recurrent || use.is({"GRU", "LSTM", "RNN"});
      // Attention scales its query and key in steps that have no names.
      if (from.last_step.empty() && use.is({"MatMul"}) &&
          read_call(*use.node).name.starts_with("scaled_dot_product"))
        return false;
    }
    const bool has_positions = std::ranges::any_of(from.steps, looks_up);
    return (from.buffers.empty() || has_positions) &&
           std::ranges::all_of(from.steps, [&](std::string_view step) {
             // The weights of a recurrent layer are cut by the shape of its first state.
             return rearranges(step) || repeats(step) || step.starts_with("sym_size") ||
                    (has_positions && step == "arange") ||
                    (is_recurrent && step.ends_with("zeros"));
           });
  }

  // Recovers the parameter under one or two functions that have inverses, as in -exp(p).
  bool invert(NamedTensor& tensor) {
    const Origin from = origin(tensor);
    if (from.parameters.size() != 1 || !from.buffers.empty() || from.has_literals ||
        from.last_step.empty() || from.steps.size() > 2)
      return false;
    std::vector<std::string> steps(from.steps.begin(), from.steps.end());
    if (steps.front() != from.last_step) std::swap(steps.front(), steps.back());
    std::vector<double> values = tensor.value.to_vector<double>();
    std::vector<std::string_view> ops;
    for (const std::string& step : steps) {
      const auto* row = std::ranges::find(invertibles, step, &Invertible::function);
      if (row == std::end(invertibles)) return false;
      std::ranges::transform(values, values.begin(), row->inverse);
      ops.insert(ops.begin(), row->op);
    }
    if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) return false;
    const std::string& name = *from.parameters.begin();
    const Tensor recovered =
        Tensor::from<double>(tensor.value.shape(), values).cast(tensor.value.dtype());
    const NamedTensor* parameter = draft_.stored(name);
    if (parameter == nullptr) parameter = &draft_.store(name, recovered);
    if (parameter->value.shape() != recovered.shape()) return false;
    origins_.of[parameter->name] = {.parameters = from.parameters};
    std::string value = parameter->name;
    for (const std::string_view op : ops) value = draft_.apply(std::string(op), {value});
    draft_.replace(tensor, value);
    return true;
  }

  // Forms of one parameter become one again. Those that do not must be parts without overlap.
  void tie_forms() {
    std::vector<NamedTensor*> folded = draft_.undecided();
    std::erase_if(folded, [&](const NamedTensor* each) {
      return !origin(*each).is_folded || !is_trainable(*each);
    });
    tie_copies(draft_, folded, [&](const NamedTensor& copy, const NamedTensor& original) {
      return is_trainable(original) && !origin(copy).parameters.empty() &&
             std::ranges::includes(origin(original).parameters, origin(copy).parameters);
    });
    std::vector<NamedTensor*> all = draft_.undecided();
    std::ranges::stable_sort(all, {},
                             [&](const NamedTensor* each) { return origin(*each).is_folded; });
    std::map<std::string, std::vector<NamedTensor*>> forms;
    for (NamedTensor* form : all) {
      for (const std::string& parameter : origin(*form).parameters) {
        if (draft_.stored(form->name) == nullptr || !is_trainable(*form)) break;
        if (!meets_earlier_form(*form, forms[parameter], parameter))
          forms[parameter].push_back(form);
      }
    }
  }

  bool meets_earlier_form(NamedTensor& form, const std::vector<NamedTensor*>& earlier,
                          const std::string& parameter) {
    const auto is_part = [&](const NamedTensor& each) {
      return std::ranges::any_of(origin(each).steps, takes_part);
    };
    const auto is_list = [](const Tensor& value) {
      return std::ranges::count(value.shape(), 1) + 1 >= value.rank();
    };
    for (const NamedTensor* other : earlier) {
      const bool is_fresh = is_uniform(form.value) && is_uniform(other->value);
      if ((is_fresh && is_part(form) && is_part(*other)) ||
          !share_elements(form.value, other->value))
        continue;
      if (is_fresh && form.value.size() == other->value.size() && is_list(form.value) &&
          form.value.dtype() == other->value.dtype()) {
        tie_reshaped(draft_, form, *other);
      } else {
        refuse_training(form,
                        fmt::format("the exporter stored elements of \"{}\" both in it and in "
                                    "\"{}\", where they would train apart",
                                    parameter, other->name));
      }
      return true;
    }
    return false;
  }

  // Equal rows are copies of one, unless all values are equal or the rows were taken apart since.
  void undo_repeats(NamedTensor& tensor) {
    const Origin& from = origin(tensor);
    const Tensor& value = tensor.value;
    const std::int64_t length = value.rank() == 0 ? 1 : value.shape().back();
    const bool is_lookup = std::ranges::any_of(from.steps, looks_up);
    const bool is_fresh = is_uniform(value);
    if (is_fresh && (value.size() == length || (!is_lookup && value.shape()[0] == 1))) return;
    // A fresh token that was expanded over the batch is one row. Other expansions may run along it.
    const bool is_token = !is_lookup && value.size() == value.shape()[0] * length;
    const bool has_rows = is_fresh ? is_token
                                   : is_lookup || length == 1 ||
                                         !is_uniform(value.reshape({value.size()}).rows(0, length));
    if (has_rows && (looks_up(from.last_step) || std::ranges::none_of(from.steps, transposes)))
      return tie_repeated_rows(draft_, tensor, *from.parameters.begin());
    refuse_training(tensor, fmt::format("the exporter repeated elements of {} in it, which would "
                                        "train apart",
                                        quoted_names(from.parameters)));
  }

  Draft& draft_;
  Origins origins_;
};

}  // namespace

void recover_dynamo(Draft& draft) { DynamoRecovery(draft).run(); }

}  // namespace pullback::onnx
