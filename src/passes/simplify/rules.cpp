#include "passes/simplify/rules.hpp"
#include "graph/op_names.hpp"
#include "passes/patterns/patterns.hpp"

namespace pullback {

namespace {

Results own_identities(const Rewrite& node) {
  return node.op().simplify ? node.op().simplify(node) : Results();
}

}  // namespace

Rules simplifying_rules(const Rules& more) {
  Rules rules = {
      {"fold-constants", any_op, fold_constants},
      {"undo-moves", op::permute, ops::undo_moves},
      {"simplify-op", any_op, own_identities},
      {"merge-permutes", op::permute, ops::merge_permutes_across_reshape},

      {"recognize-attention", op::matmul, ops::recognize_attention},
      {"recognize-gelu", op::mul, ops::recognize_gelu},
      {"recognize-silu", op::mul, ops::recognize_silu},
      {"recognize-normalization", op::mul, ops::recognize_normalization},
      {"recognize-normalization", op::div, ops::recognize_normalization},
      {"recognize-maxout", op::max, ops::recognize_reshaped_maxout},
      {"recognize-maxout", op::maximum, ops::recognize_sliced_maxout},

      {"absorb-transposition", op::matmul, ops::absorb_transposition},
      {"recognize-integer-product", op::matmul, ops::recognize_integer_product},
      {"recognize-integer-product", op::conv, ops::recognize_integer_product},
      {"gather-codes", op::gather, ops::gather_codes},
      {"absorb-product-bias", op::add, ops::absorb_product_bias},
      {"absorb-normalization-scale", op::mul, ops::absorb_normalization_scale},
      {"absorb-normalization-bias", op::add, ops::absorb_normalization_bias},
      {"fold-scale-into-weights", op::mul, ops::fold_scale_into_weights},
      {"fold-affine-into-weights", op::affine_channel, ops::fold_affine_into_weights},

      {"join-slice-gradients", op::add, ops::join_slice_gradients},
      {"reassemble-pieces", op::concat, ops::reassemble_pieces},
      {"undo-moves", op::concat, ops::undo_moves},
      {"sink-permute", any_op, ops::sink_permute},
  };
  rules.insert(rules.end(), more.begin(), more.end());
  rules.push_back({"merge-equal-nodes", any_op, merge_common_subexpressions()});
  return rules;
}

}  // namespace pullback
