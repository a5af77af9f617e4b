#include "io/onnx/import/value.hpp"

#include "ops/kit/op.hpp"

namespace pullback::onnx {

Var Sequence::stacked() const {
  if (rows.exists()) return rows;
  if (items.empty()) fail("the sequence is empty.");
  return with_context([] { return "a sequence's items must have one shape here"; },
                      [&] { return stack(items); });
}

Results tensors_of(const Values& values) {
  Results tensors;
  for (const Value& value : values) {
    if (!std::holds_alternative<Var>(value))
      fail("result {} is a sequence, but must be a tensor.", tensors.size());
    tensors.push_back(std::get<Var>(value));
  }
  return tensors;
}

Forms forms_of(const Values& values) {
  Forms forms;
  for (const Value& value : values) {
    Form& form = forms.emplace_back();
    const auto* sequence = std::get_if<Sequence>(&value);
    if (sequence == nullptr) continue;
    form = {.is_sequence = true, .count = sequence->items.size()};
    if (const Var rows = sequence->rows; rows.exists()) {
      form.count.reset();
      form.item = {rows.dtype(), Shape(rows.shape().begin() + 1, rows.shape().end())};
    } else if (!sequence->items.empty()) {
      form.item = {sequence->items[0].dtype(), sequence->items[0].shape()};
    }
  }
  return forms;
}

bool widen(Forms& forms, const Forms& others) {
  bool has_changed = false;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    Form& form = forms[i];
    if (form.is_sequence != others[i].is_sequence)
      fail("value {} is a tensor in one place and a sequence in another.", i);
    if (!form.count || form.count == others[i].count) continue;
    form.count.reset();
    if (!form.item) form.item = others[i].item;
    has_changed = true;
  }
  return has_changed;
}

Results pack(Graph& graph, const Values& values, const Forms& forms) {
  Results tensors;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const auto* sequence = std::get_if<Sequence>(&values[i]);
    if (sequence == nullptr) {
      tensors.push_back(std::get<Var>(values[i]));
    } else if (forms[i].count) {
      tensors.insert(tensors.end(), sequence->items.begin(), sequence->items.end());
    } else if (sequence->rows.exists() || !sequence->items.empty()) {
      tensors.push_back(sequence->stacked());
    } else {
      Type rows = forms[i].item.value();
      rows.shape.insert(rows.shape.begin(), 0);
      tensors.push_back(full(graph, rows.dtype, rows.shape, 0));
    }
  }
  return tensors;
}

Values unpack(std::span<const Var> tensors, const Forms& forms) {
  Values values;
  for (const Form& form : forms) {
    const std::span<const Var> own = tensors.first(form.count.value_or(1));
    tensors = tensors.subspan(own.size());
    if (!form.is_sequence) {
      values.emplace_back(own[0]);
    } else {
      values.emplace_back(form.count ? Sequence{{own.begin(), own.end()}}
                                     : Sequence{.rows = own[0]});
    }
  }
  values.insert(values.end(), tensors.begin(), tensors.end());
  return values;
}

}  // namespace pullback::onnx
