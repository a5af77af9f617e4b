// The rules that keep a graph portable. They accept symbolic shapes.
#pragma once

#include "passes/rewrite.hpp"

namespace pullback {

/// Their table, for one rewrite. `more` come before the last, which merges equal nodes.
Rules simplifying_rules(const Rules& more = {});

/// Replaces a node by an earlier one with the same op, inputs and attributes. It serves one
/// rewrite.
std::function<Results(const Rewrite&)> merge_common_subexpressions();

/// Replaces a node by constants, if its inputs are or its types tell its contents.
Results fold_constants(const Rewrite& node);

/// Replaces a node that reads parameters, and constants besides, by new parameters. Results that
/// get no gradient become constants.
Results fold_parameters(const Rewrite& node);

namespace ops {

/// At a matmul: the kernel reads a transposed operand where it lies.
Results absorb_transposition(const Rewrite& op);
/// At an add: a vector that is added to a product becomes its bias.
Results absorb_product_bias(const Rewrite& op);
/// At an affine_channel: scale (w x + b) + bias = (scale w) x + (scale b + bias).
Results fold_affine_into_weights(const Rewrite& op);
/// The same for a factor per column of a product whose weights a plan leaves alone.
Results fold_scale_into_weights(const Rewrite& op);
/// Looks up the rows of a quantised table before they are dequantised.
Results gather_codes(const Rewrite& op);

/// At an add: the gradients of two adjacent slices, which are one concatenation.
Results join_slice_gradients(const Rewrite& op);
/// At a concat of pieces that make up the tensor from which they were cut. An exporter and an
/// importer that each reorder the gates of a recurrent layer leave such pieces.
Results reassemble_pieces(const Rewrite& op);
/// At a permute or a concat whose elements have only been moved and moved back: a reshape.
Results undo_moves(const Rewrite& op);

/// At a permute of a reshape of a permute: one permute, of finer axes.
Results merge_permutes_across_reshape(const Rewrite& op);

/// f(permute(a)) = permute(f(a)), so that the permute goes on until it meets its inverse.
Results sink_permute(const Rewrite& op);

}  // namespace ops

}  // namespace pullback
