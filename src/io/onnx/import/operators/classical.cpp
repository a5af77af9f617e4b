// The numeric operators of ai.onnx.ml, which scikit-learn's linear models, scalers and networks
// become.
#include <cmath>

#include "graph/op_names.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::onnx {
namespace {

Tensor float_list(const std::vector<double>& values) {
  return Tensor::from<double>({std::ssize(values)}, values).cast(float32);
}

// These operators give float32, and take a vector for one row.
Var feature_rows(Call& call) {
  const Var x = cast(call.input(), float32);
  return x.rank() == 1 ? unsqueeze(x, 0) : x;
}

// The coefficients and intercepts are attributes, and become parameters.
Var linear_scores(Call& call, std::int64_t outputs) {
  const auto trained = [&](const char* name, const Ints& shape) {
    return call.graph().parameter(call.import().free_name(name),
                                  float_list(call.numbers(name)).reshape(shape));
  };
  const std::int64_t count = std::ssize(call.numbers("coefficients"));
  if (outputs < 1 || count % outputs != 0)
    fail("{} coefficients are not those of {} outputs.", count, outputs);
  const Var weight = trained("coefficients", {outputs, count / outputs});
  return linear(feature_rows(call), weight,
                call.numbers("intercepts").empty() ? Var() : trained("intercepts", {outputs}));
}

Var transformed(Call& call, Var scores) {
  using Transform = Var (*)(Var);
  return call.choice<Transform>("post_transform", {{"NONE", [](Var x) { return x; }},
                                                   {"SOFTMAX", [](Var x) { return softmax(x); }},
                                                   {"LOGISTIC", sigmoid}})(scores);
}

// Text labels become their numbers. One score is that of the second of two classes.
Results convert_linear_classifier(Call& call) {
  call.ignore("multi_class");
  const Ints numbers = call.integers("classlabels_ints", {});
  const std::size_t classes =
      numbers.size() +
      call.get<std::vector<std::string>>("classlabels_strings", std::vector<std::string>()).size();
  const std::size_t intercepts = call.numbers("intercepts").size();
  Var scores =
      linear_scores(call, static_cast<std::int64_t>(intercepts > 0 ? intercepts : classes));
  if (intercepts == 1 && classes == 2) {
    if (call.text("post_transform", "NONE") != "LOGISTIC")
      fail("one score for two classes is supported only with LOGISTIC.");
    scores = concat({-scores, scores}, 1);
  }
  if (scores.dim(1) != classes) fail("it has {} scores for {} classes.", scores.dim(1), classes);
  const Var best = argmax(scores, 1);
  return {numbers.empty() ? best : gather(int_list(call.graph(), numbers), best),
          transformed(call, scores)};
}

Results convert_scaler(Call& call) {
  const auto stored = [&](const char* name) {
    return call.graph().constant(float_list(call.get<std::vector<double>>(name)));
  };
  const Var x = call.input(), offset = stored("offset");
  return {cast((x - offset) * stored("scale"), float32)};
}

// A row whose divisor is 0 stays as it is.
Results convert_normalizer(Call& call) {
  const Var x = cast(call.input(), float32);
  const int p = call.choice<int>("norm", {{"MAX", 0}, {"L1", 1}, {"L2", 2}});
  if (p == 1 && x.producer().is(op::softmax) && x.producer().axis() == x.rank() - 1) return {x};
  const Var divisor = p == 0   ? max(x, {-1, true})
                      : p == 1 ? sum(abs(x), {-1, true})
                               : norm(x, {2, -1, true});
  return {x / where(equal(divisor, 0), 1, divisor)};
}

Results convert_imputer(Call& call) {
  const Var x = call.input();
  const double replaced = call.number("replaced_value_float", 0);
  const std::int64_t replaced_integer = call.integer("replaced_value_int64", 0);
  const Var floats = call.graph().constant(float_list(call.numbers("imputed_value_floats")));
  const Var integers = int_list(call.graph(), call.integers("imputed_value_int64s", {}));
  if (!is_floating(x.dtype()))
    return {where(equal(x, replaced_integer), cast(integers, x.dtype()), x)};
  return {where(std::isnan(replaced) ? is_nan(x) : equal(x, replaced), floats, x)};
}

Results convert_array_feature_extractor(Call& call) {
  const Var picked = gather(call.input(0), reshape(call.input(1), {-1}), -1);
  return {picked.rank() == 1 ? unsqueeze(picked, 0) : picked};
}

// Without `zeros`, an unknown category fails the run, by an index that is out of range.
Results convert_one_hot_encoder(Call& call) {
  const Var categories = int_list(call.graph(), call.integers("cats_int64s"));
  const Var matches = equal(unsqueeze(cast(call.input(), int64), -1), categories);
  if (call.flag("zeros", true)) return {cast(matches, float32)};
  const Var count = from_dim(call.graph(), categories.dim(0));
  return {gather(eye(call.graph(), categories.dim(0)),
                 where(any(matches, -1), argmax(cast(matches, int32), -1), count))};
}

Results convert_feature_vectorizer(Call& call) {
  const Ints sizes = call.integers("inputdimensions");
  Vars parts = call.inputs();
  if (sizes.size() != parts.size()) fail("inputdimensions must have an entry for each input.");
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Var rows = flatten(cast(parts[i], float32), parts[i].rank() == 1 ? 0 : 1);
    parts[i] = pad(rows, {0, sizes[i] - rows.dim(1)}, {.axes = 1});
  }
  return {concat(parts, 1)};
}

// The map from each label to its score is left as a row of scores.
Results convert_zip_map(Call& call) {
  call.ignore("classlabels_int64s");
  call.ignore("classlabels_strings");
  return {call.input()};
}

}  // namespace

Converters classical_converters() {
  return {
      {"ai.onnx.ml.ArrayFeatureExtractor", convert_array_feature_extractor, 1},
      {"ai.onnx.ml.Binarizer",
       [](Call& call) {
         return Results{cast(call.input() > call.number("threshold", 0), call.input().dtype())};
       },
       1},
      {"ai.onnx.ml.FeatureVectorizer", convert_feature_vectorizer, 1},
      {"ai.onnx.ml.Imputer", convert_imputer, 1},
      {"ai.onnx.ml.LinearClassifier", convert_linear_classifier, 1},
      {"ai.onnx.ml.LinearRegressor",
       [](Call& call) {
         return Results{transformed(call, linear_scores(call, call.integer("targets", 1)))};
       },
       1},
      {"ai.onnx.ml.Normalizer", convert_normalizer, 1},
      {"ai.onnx.ml.OneHotEncoder", convert_one_hot_encoder, 1},
      {"ai.onnx.ml.Scaler", convert_scaler, 1},
      {"ai.onnx.ml.ZipMap", convert_zip_map, 1},
  };
}

}  // namespace pullback::onnx
