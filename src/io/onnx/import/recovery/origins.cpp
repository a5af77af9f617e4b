#include "io/onnx/import/recovery/origins.hpp"

#include <ranges>

#include "io/onnx/element_type.hpp"
#include "io/onnx/import/recovery/fx_notes.hpp"
#include "io/onnx/import/recovery/patterns.hpp"

namespace pullback::onnx {
namespace {

// A call of the program, with the nodes that it became.
struct ExportedCall : FxCall {
  std::vector<NodeProto*> nodes;

  bool is_recurrent() const {
    return is_among(function_of(name), {"gru", "lstm", "rnn_relu", "rnn_tanh"});
  }
  // A batch norm that was folded into the product before it.
  bool is_fused() const {
    return name.find("batch_norm") != std::string::npos &&
           is_among(nodes[0]->op_type, {"Conv", "ConvTranspose", "Gemm"});
  }
};

class OperandRestorer {
 public:
  explicit OperandRestorer(Draft& draft)
      : draft_(draft),
        signature_(read_signature(draft.graph())),
        lineages_(read_lineages(draft.graph())) {
    for (const Member& member : signature_.members)
      by_placeholder_[member.placeholder] = by_target_[member.target] = &member;
    for (const ValueInfo& input : draft.graph().inputs) {
      if (draft.stored(input.name) == nullptr) computed_.insert(input.name);
    }
    std::unordered_map<std::string, std::size_t> places;
    for (NodeProto& node : draft.graph().nodes) {
      computed_.insert(node.outputs.begin(), node.outputs.end());
      FxCall call = read_call(node);
      if (call.name.empty()) continue;
      computed_.insert(call.name);
      const auto [place, is_new] = places.emplace(call.name, calls_.size());
      if (is_new) calls_.push_back({std::move(call)});
      calls_[place->second].nodes.push_back(&node);
    }
    for (const NamedTensor* tensor : draft.undecided()) trace(tensor->name);
  }

  Origins run() && {
    for (const ExportedCall& call : calls_) {
      for (const std::string& value : call.values) {
        if (const Member* member = find(by_placeholder_, value)) mentioned_.insert(member->target);
      }
    }
    for (const ExportedCall& call : calls_) {
      if (!call.is_fused()) separate_operands(call);
      restore_bias(call);
    }
    find_lost();
    return std::move(origins_);
  }

 private:
  using Members = std::unordered_map<std::string, const Member*>;

  static const Member* find(const Members& members, const std::string& name) {
    const auto found = members.find(name);
    return found == members.end() ? nullptr : found->second;
  }

  void trace(const std::string& name) {
    const auto lineage = lineages_.find(name);
    if (const Member* member = find(by_target_, name)) {
      set_origin(name, origin_of(*member));
    } else if (lineage != lineages_.end()) {
      Origin origin{.is_folded = true};
      for (const std::string& source : lineage->second) {
        if (const Member* from = find(by_target_, source)) {
          (from->is_parameter ? origin.parameters : origin.buffers).insert(source);
        } else if (is_numbered(source, "val_")) {
          origin.has_literals = true;
        } else if (!computed_.contains(source)) {  // Those only gave their shapes.
          origin.steps.emplace(function_of(source));
        }
      }
      if (!is_numbered(name, "val_")) origin.steps.insert(origin.last_step = function_of(name));
      set_origin(name, std::move(origin));
    }
  }

  static Origin origin_of(const Member& member) {
    Origin origin;
    (member.is_parameter ? origin.parameters : origin.buffers).insert(member.target);
    return origin;
  }

  void set_origin(const std::string& name, Origin origin) {
    present_.insert(origin.parameters.begin(), origin.parameters.end());
    origins_.of[name] = std::move(origin);
  }

  // The program's names for an initialiser and for what went into it.
  std::vector<std::string> names_of(const std::string& stored) const {
    const auto lineage = lineages_.find(stored);
    std::vector<std::string> names = {stored};
    if (lineage != lineages_.end())
      names.insert(names.end(), lineage->second.begin(), lineage->second.end());
    for (std::string& name : names) {
      if (const Member* member = find(by_target_, name)) name = member->placeholder;
    }
    return names;
  }

  bool may_be_learnt(const NamedTensor& tensor) const {
    const auto origin = origins_.of.find(tensor.name);
    return origin == origins_.of.end() ? tensor.value.size() > 1
                                       : !origin->second.parameters.empty();
  }

  // An operand that comes from none of the call's arguments stands in for one that is missing.
  // Both come in the same order, after any literals and data of the call.
  void separate_operands(const ExportedCall& call) {
    std::vector<std::string> missing;
    for (const std::string& value : call.values) {
      if (by_placeholder_.contains(value) || !computed_.contains(value)) missing.push_back(value);
    }
    // Each operand, and whether it comes from an argument that an earlier one came from.
    std::vector<std::pair<std::string*, bool>> stand_ins;
    for (NodeProto* node : call.nodes) {
      for (std::string& input : node->inputs) {
        const NamedTensor* tensor = draft_.stored(input);
        if (tensor == nullptr || !is_floating(tensor->value.dtype())) continue;
        const std::vector<std::string> names = names_of(input);
        const auto is_source = [&](const std::string& value) {
          return std::ranges::count(names, value) > 0;
        };
        if (std::erase_if(missing, is_source) > 0 || !may_be_learnt(*tensor)) continue;
        const bool is_repeated = std::ranges::any_of(call.values, is_source);
        // A call may well read an argument many times to take it apart.
        if (!is_repeated || !is_among(node->op_type, {"Gather", "Shape", "Slice"}))
          stand_ins.emplace_back(&input, is_repeated);
      }
    }
    if (call.nodes.size() == 1 && lacks_bias(call)) std::erase(missing, bias_of(call));
    // In `x * 0.5` the operand is the number, whatever became of x.
    const bool takes_number = call.arguments.size() == 2 && call.values.size() == 1 &&
                              is_among(function_of(call.name), {"add", "div", "mul", "pow", "sub"});
    const bool has_only_literals = missing.empty() || takes_number;
    for (const auto& [input, is_repeated] : std::views::reverse(stand_ins)) {
      const NamedTensor& tensor = *draft_.stored(*input);
      if (is_repeated && (missing.empty() || !by_placeholder_.contains(missing.back()))) continue;
      if (!has_only_literals && !missing.empty()) {
        *input = operand_for(missing.back(), tensor, call);
        missing.pop_back();
      } else if (is_uniform(tensor.value) && origins_.of.contains(tensor.name)) {
        *input = copy_for("", tensor, {});
      }
    }
  }

  std::string operand_for(const std::string& argument, const NamedTensor& tensor,
                          const ExportedCall& call) {
    if (const Member* member = find(by_placeholder_, argument)) {
      Origin origin = origin_of(*member);
      origin.is_folded = !by_target_.contains(tensor.name);
      return copy_for(member->target, tensor, std::move(origin));
    }
    const auto known = origins_.of.find(tensor.name);
    if (known == origins_.of.end()) return tensor.name;
    // The argument was folded, and its notes went with it.
    Origin origin = known->second;
    const std::string_view function = function_of(argument);
    if (is_among(function, {"full", "full_like", "new_ones", "new_zeros", "ones", "ones_like",
                            "scalar_tensor", "zeros", "zeros_like"}))
      return is_uniform(tensor.value) ? copy_for("", tensor, {}) : tensor.name;
    if (!origin.is_folded) return tensor.name;
    if (const std::string heir = heir_of(origin, argument, call); !heir.empty()) {
      origin.parameters = {heir};
      return copy_for(heir, tensor, std::move(origin));
    }
    return takes_part(function) ? copy_for(argument, tensor, std::move(origin)) : tensor.name;
  }

  // The parameter that an argument was folded from, if it is not that of `origin`: its namesake in
  // the calling module, or one there that the file has no other trace of.
  std::string heir_of(const Origin& origin, const std::string& argument, const ExportedCall& call) {
    if (const auto known = heirs_.find(argument); known != heirs_.end()) return known->second;
    const std::string& source = *origin.parameters.begin();
    std::string heir;
    for (const Member& member : signature_.members) {
      const std::string& name = member.target;
      if (!member.is_parameter || name == source || module_of(name) != call.module) continue;
      if (leaf_of(name) == leaf_of(source)) return name;
      if (heir.empty() && is_untraced(member)) heir = name;
    }
    return heirs_[argument] = heir;
  }

  bool is_untraced(const Member& member) const {
    return member.is_parameter && !present_.contains(member.target) &&
           !mentioned_.contains(member.target);
  }

  // The one copy of an initialiser that stands for `owner`.
  std::string copy_for(const std::string& owner, const NamedTensor& tensor, Origin origin) {
    std::string& name = copies_[{tensor.name, owner}];
    if (!name.empty()) return name;
    // Older releases note no lineage, so the first call to read such a tensor tells its origin.
    const bool is_first = !origins_.of.contains(tensor.name);
    const bool is_member = by_target_.contains(owner) && !origin.is_folded;
    name =
        is_first ? tensor.name : draft_.store(is_member ? owner : tensor.name, tensor.value).name;
    set_origin(name, std::move(origin));
    return name;
  }

  static std::string bias_of(const ExportedCall& call) {
    if (function_of(call.name) == "addmm") return call.arguments[0];
    const bool has_bias =
        call.is_fused() || call.name.starts_with("conv") || function_of(call.name) == "linear";
    return has_bias && call.arguments.size() > 2 ? call.arguments[2] : "";
  }

  static bool lacks_bias(const ExportedCall& call) {
    const NodeProto& node = *call.nodes.back();
    return is_among(node.op_type, {"Conv", "ConvTranspose", "Gemm"}) && node.inputs.size() == 2 &&
           node.outputs.size() == 1 && !bias_of(call).empty();
  }

  void restore_bias(const ExportedCall& call) {
    NodeProto& node = *call.nodes.back();
    const Member* bias = find(by_placeholder_, bias_of(call));
    if (bias == nullptr || !bias->is_parameter) return;
    if (call.is_fused() && node.inputs.size() == 3 && draft_.uses(node.inputs[2]).size() > 1) {
      if (const NamedTensor* merged = draft_.stored(node.inputs[2]))
        node.inputs[2] = draft_.store(bias->target, merged->value).name;
    }
    if (!lacks_bias(call)) return;
    if (const std::optional<Tensor> zeros = zero_bias(node)) {
      const NamedTensor* stored = draft_.stored(bias->target);
      node.inputs.push_back(
          (stored != nullptr ? *stored : draft_.store(bias->target, *zeros)).name);
      set_origin(node.inputs.back(), origin_of(*bias));
    }
  }

  // One for each channel that the file declares for the result.
  std::optional<Tensor> zero_bias(const NodeProto& node) const {
    for (const auto* values : {&draft_.graph().outputs, &draft_.graph().value_info}) {
      const auto result = std::ranges::find(*values, node.outputs[0], &ValueInfo::name);
      if (result == values->end() || !result->shape || result->shape->size() < 2) continue;
      if (const auto* channels = std::get_if<std::int64_t>(&(*result->shape)[1]))
        return Tensor(to_dtype(result->element_type), {*channels});
    }
    return {};
  }

  // The optimiser also drops x * 1 and x + 0, call and all. That leaves a parameter without a
  // trace, as an unused or tied one is, and a result that some call reads but none computes.
  void find_lost() {
    std::set<std::string> needed, folded;
    for (const auto& [name, lineage] : lineages_) {
      folded.insert(name);
      folded.insert(lineage.begin(), lineage.end());
    }
    const auto was_dropped = [&](const std::string& value) {
      return is_among(function_of(value), {"add", "div", "mul", "sub"}) &&
             !folded.contains(value) && std::ranges::count(calls_, value, &FxCall::name) == 0 &&
             (draft_.producer(value) == nullptr ||
              !read_call(*draft_.producer(value)).name.empty());
    };
    std::vector<std::string> read = signature_.outputs;
    for (const ExportedCall& call : calls_) {
      for (const std::string& value : call.arguments) {
        if (!computed_.contains(value)) read.push_back(value);
      }
      if (!call.is_fused() && !call.is_recurrent())
        needed.insert(call.values.begin(), call.values.end());
    }
    const bool has_dropped_call = !calls_.empty() && std::ranges::any_of(read, was_dropped);
    for (const Member& member : signature_.members) {
      if (!member.is_parameter || present_.contains(member.target)) continue;
      const std::string_view leaf = leaf_of(member.target);
      const bool may_be_scalar =
          !leaf.starts_with("weight") && !leaf.starts_with("bias") && !leaf.ends_with("token");
      if (needed.contains(member.placeholder) ||
          (has_dropped_call && may_be_scalar && is_untraced(member)))
        origins_.lost.push_back(member.target);
    }
  }

  Draft& draft_;
  const Signature signature_;
  const std::unordered_map<std::string, std::vector<std::string>> lineages_;
  Members by_placeholder_, by_target_;
  std::vector<ExportedCall> calls_;
  // The values that a run computes or is fed.
  std::unordered_set<std::string> computed_;
  // The members that some initialiser stands for, and those that some call names.
  std::unordered_set<std::string> present_, mentioned_;
  std::map<std::pair<std::string, std::string>, std::string> copies_;
  std::unordered_map<std::string, std::string> heirs_;
  Origins origins_;
};

}  // namespace

bool takes_part(std::string_view function) {
  return is_among(function, {"chunk", "getitem", "narrow", "select", "slice", "split",
                             "split_with_sizes", "unbind"});
}

Origins restore_operands(Draft& draft) { return OperandRestorer(draft).run(); }

}  // namespace pullback::onnx
