#include "ops/attention/shared/attention.hpp"

#include "ops/kit/draws.hpp"

namespace pullback::ops {

OpDef attention(OpDef op) {
  op.inputs.push_back({"mask", Role::any, Arity::optional});
  op.domain = Domain::floating;
  op.attrs.insert(op.attrs.end(), {{"is_causal", AttrType::flag, false},
                                   {"causal_offset", AttrType::dim, 0},
                                   {"scale", AttrType::number, Attr()},
                                   {"softcap", AttrType::number, Attr()},
                                   {"dropout", AttrType::number, 0.0},
                                   {"training", AttrType::flag, false},
                                   {"with_weights", AttrType::flag, false}});
  op.in_mode = [](const Node& node, Mode mode) {
    return node.number("dropout") > 0 ? with_training_flag(node, mode) : Results();
  };
  return drawing(std::move(op), "random_key");
}

Attrs attention_attrs(const AttentionOptions& options, bool with_weights) {
  return {{"is_causal", options.is_causal}, {"causal_offset", options.causal_offset},
          {"scale", options.scale},         {"softcap", options.softcap},
          {"dropout", options.dropout},     {"training", options.training},
          {"with_weights", with_weights}};
}

}  // namespace pullback::ops
