#include "lowering/lower.hpp"
#include "graph/op_names.hpp"
#include "lowering/rules.hpp"
#include "passes/legalize.hpp"
#include "passes/simplify/exact_literals.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback {

namespace {

Rules lowering_rules() {
  constexpr bool required = true;
  Rules rules = {
      {"widen-halves", any_op, widen_if_half, required},
      {"keep-layout-of-weights", op::conv_backward_weights, ops::keep_layout_of_weights},
      {"lower-op", any_op, lower_for_kernel, required},

      {"widen-within-product", op::matmul, ops::widen_within_product},
      {"multiply-bytes", op::integer_matmul, ops::multiply_bytes},
      {"multiply-bytes", op::integer_conv, ops::convolve_bytes},
      {"use-winograd", op::conv, ops::use_winograd},
      {"use-winograd", op::conv_backward_input, ops::use_winograd},
      {"use-winograd", op::conv_backward_weights, ops::use_winograd},
      {"pack-weights", op::conv, ops::pack_conv_weights},
      {"pack-weights", op::matmul, ops::pack_matmul_weights},
      {"add-within-product", op::add, ops::add_within_product},
      {"chain-convolutions", op::packed_conv, ops::chain_convolutions},

      {"fuse-normalized-max", op::maxout, ops::fuse_normalized_max},
      {"fuse-normalized-max", op::max_pool, ops::fuse_normalized_max},
      {"fuse-normalized-max", op::batch_norm_backward, ops::fuse_normalized_max_backward},
      {"tile-attention", op::attend, ops::tile_attention, required},
      {"tile-attention", op::attend_backward, ops::tile_attention_backward, required},
      {"fuse-recurrence", op::rnn, ops::fuse_recurrence},
      {"fuse-recurrence", op::gru, ops::fuse_recurrence},
      {"fuse-recurrence", op::lstm, ops::fuse_recurrence},
      {"fuse-recurrence", op::rnn_backward, ops::fuse_recurrence_backward},
      {"fuse-recurrence", op::gru_backward, ops::fuse_recurrence_backward},
      {"fuse-recurrence", op::lstm_backward, ops::fuse_recurrence_backward},
      {"unroll-power", op::pow, ops::unroll_power},
      {"pick-component", op::slice, ops::pick_component},
      {"gather-from-source", op::gather, ops::gather_from_source},
      {"delay-negation", op::mul, ops::delay_negation},
      {"delay-negation", op::add, ops::delay_negation},
      {"delay-negation", op::sub, ops::delay_negation},
      {"delay-broadcast", any_op, ops::delay_broadcast},
      {"put-short-axis-first", any_op, ops::put_short_axis_first},

      {"expand-op", any_op, expand_without_kernel, required},
  };
  // The rest waits for the run that tells its shapes.
  for (Rule& rule : rules) {
    rule.apply = [apply = std::move(rule.apply)](const Rewrite& node) {
      return is_determined(node) ? apply(node) : Results();
    };
  }
  return rules;
}

Graph phase(std::string_view name, const Graph& graph, const Rules& rules, detail::Purpose purpose,
            const Bindings& dims, RuleLog& log) {
  if (log.trace) log.trace(name);
  return rewrite(
      graph, rules,
      {.copy = {.bindings = dims, .keep_names = false}, .purpose = purpose, .log = &log});
}

}  // namespace

Graph simplify_for_any_size(const Graph& model, RuleLog& log) {
  const std::optional<Graph> exact = with_exact_literals(model, {.keep_names = false});
  return phase("simplify for any size", exact ? *exact : model, simplifying_rules(),
               detail::Purpose::model, {}, log);
}

Graph lower(const Graph& model, const Bindings& dims, bool optimize, RuleLog& log) {
  const std::optional<Graph> exact =
      with_exact_literals(model, {.bindings = dims, .keep_names = false});
  const Graph& source = exact ? *exact : model;
  const Bindings& left = exact ? Bindings() : dims;
  Rules rules = lowering_rules();
  if (!optimize) {
    std::erase_if(rules, [](const Rule& rule) { return !rule.is_required; });
    return phase("lower", source, rules, detail::Purpose::plain_plan, left, log);
  }
  const Graph simple =
      phase("simplify", source, simplifying_rules(), detail::Purpose::model, left, log);
  return phase("lower", simple, simplifying_rules(rules), detail::Purpose::optimized_plan, {}, log);
}

}  // namespace pullback
