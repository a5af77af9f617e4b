#include "pullback/init.hpp"

#include <cmath>

#include "core/checked.hpp"
#include "core/dispatch.hpp"
#include "core/float_mode.hpp"
#include "core/philox.hpp"
#include "graph/format.hpp"
#include "graph/schema.hpp"

namespace pullback {
namespace {

// An initialiser's checked attributes, and the shape that it is to fill.
class Recipe {
 public:
  Recipe(std::vector<AttrSpec> schema, const Attrs& attrs, const Ints& shape)
      : schema_(std::move(schema)), shape_(shape) {
    schema_.push_back(layout_attr());
    values_ = resolve_attrs(schema_, attrs);
  }

  template <class T = double>
  T get(std::string_view name) const {
    const std::size_t index = attr_index(schema_, name);
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(choice_position(schema_[index], values_[index]));
    } else {
      return std::get<T>(values_[index].value());
    }
  }

  std::size_t input_axis() const {
    return get<Layout>("layout") == Layout::NHWC ? shape_.size() - 1 : 1;
  }

  // How many weights meet at one output (fan_in) or at one input (fan_out).
  double fan(init::Fan fan) const {
    if (shape_.size() < 2) {
      fail(
          "shape {} has no input and output axes to take a fan from. For a bias, use constant, "
          "normal or uniform.",
          shape_);
    }
    const std::int64_t units = shape_[fan == init::Fan::fan_in ? 0 : input_axis()];
    return static_cast<double>(checked_product(shape_)) / static_cast<double>(units);
  }

 private:
  std::vector<AttrSpec> schema_;
  std::vector<Attr> values_;
  const Ints& shape_;
};

// offset + scale * (a standard normal number, or a uniform one in [0, 1)).
struct Distribution {
  bool normal;
  double offset, scale;
};

Distribution centred(bool normal, double deviation) {
  const double bound = std::sqrt(3.0) * deviation;
  return normal ? Distribution{true, 0, deviation} : Distribution{false, -bound, 2 * bound};
}

double gain(init::Nonlinearity nonlinearity, double slope) {
  switch (nonlinearity) {
    case init::Nonlinearity::tanh: return 5.0 / 3;
    case init::Nonlinearity::relu: return std::sqrt(2.0);
    case init::Nonlinearity::leaky_relu: return std::sqrt(2 / (1 + slope * slope));
    default: return 1;
  }
}

Distribution kaiming(const Recipe& recipe, bool normal) {
  const bool inward =
      (recipe.get<init::Fan>("mode") == init::Fan::fan_in) != recipe.get<bool>("transposed");
  const double fan = recipe.fan(inward ? init::Fan::fan_in : init::Fan::fan_out);
  return centred(normal, gain(recipe.get<init::Nonlinearity>("nonlinearity"), recipe.get("a")) /
                             std::sqrt(fan));
}

Distribution xavier(const Recipe& recipe, bool normal) {
  const double fans = recipe.fan(init::Fan::fan_in) + recipe.fan(init::Fan::fan_out);
  return centred(normal, recipe.get("gain") * std::sqrt(2 / fans));
}

Distribution plain(const Recipe& recipe, bool normal) {
  if (normal) {
    if (!(recipe.get("std") >= 0)) fail("std must not be negative, but is {}.", recipe.get("std"));
    return {true, recipe.get("mean"), recipe.get("std")};
  }
  const double low = recipe.get("low");
  const double high = recipe.get("high");
  if (!(low <= high)) fail("low = {} is above high = {}.", low, high);
  return {false, low, high - low};
}

struct InitKind {
  std::string name;
  std::vector<AttrSpec> schema;
  Distribution (*distribution)(const Recipe&, bool normal);
};

const InitKind& find_init_kind(const std::string& name) {
  using enum AttrType;
  static const std::vector<AttrSpec> kaiming_schema = {
      {"a", number, 0},
      {"mode", text, "fan_in", {"fan_in", "fan_out"}},
      {"nonlinearity", text, "relu", {"linear", "sigmoid", "tanh", "relu", "leaky_relu"}},
      {"transposed", flag, false}};
  static const std::vector<InitKind> kinds = {
      {"constant", {{"value", number, 0}}, nullptr},
      {"normal", {{"mean", number, 0}, {"std", number, 1}}, plain},
      {"uniform", {{"low", number, 0}, {"high", number, 1}}, plain},
      {"kaiming_normal", kaiming_schema, kaiming},
      {"kaiming_uniform", kaiming_schema, kaiming},
      {"xavier_normal", {{"gain", number, 1}}, xavier},
      {"xavier_uniform", {{"gain", number, 1}}, xavier}};
  std::vector<std::string> known;
  for (const InitKind& kind : kinds) {
    if (same_word(kind.name, name)) return kind;
    known.push_back(kind.name);
  }
  fail("unknown initialiser \"{}\".{}", name, suggest(name, known));
}

Tensor draw(const Distribution& distribution, DType dtype, const Ints& shape,
            std::size_t input_axis, std::uint64_t seed, std::uint64_t stream) {
  Tensor tensor(dtype, shape);
  if (tensor.size() == 0) return tensor;
  // Each weight draws by its place in OIHW order, wherever the layout stores it.
  const bool moved = shape.size() > 2 && input_axis != 1;
  const std::int64_t inputs = moved ? shape.back() : 1;
  const std::int64_t taps = moved ? tensor.size() / shape.front() / inputs : 1;
  dispatch_among<Float16, BFloat16, float, double>(dtype, [&]<class T>() {
    std::int64_t i = 0;
    for (T& value : tensor.mutable_values<T>()) {
      const std::int64_t within = i % (taps * inputs);
      const std::int64_t place = i++ - within + within % inputs * taps + within / inputs;
      const RandomBits bits = philox(seed, stream, static_cast<std::uint64_t>(place));
      value =
          convert<T>(distribution.offset +
                     distribution.scale * (distribution.normal ? bits.normal() : bits.uniform()));
    }
  });
  return tensor;
}

Initializer kaiming_initializer(std::string kind, const init::KaimingOptions& options) {
  return {std::move(kind),
          {{"a", options.a},
           {"mode", options.mode},
           {"nonlinearity", options.nonlinearity},
           {"layout", options.layout},
           {"transposed", options.transposed}}};
}

}  // namespace

Tensor initialize(const Initializer& initializer, DType dtype, const Ints& shape,
                  std::uint64_t seed, std::string_view name) {
  const DefaultFloatMode float_mode;
  const InitKind& kind = find_init_kind(initializer.kind);
  return with_context(
      [&] { return kind.name; },
      [&] {
        const Recipe recipe(kind.schema, initializer.attrs, shape);
        if (kind.distribution == nullptr) {
          const double value = recipe.get("value");
          if (!is_floating(dtype) && Tensor::full(dtype, {}, value).item() != value) {
            fail("{} does not fit in {}.", value, dtype);
          }
          return Tensor::full(dtype, shape, value);
        }
        if (!is_floating(dtype)) fail("random values need a floating-point dtype, not {}.", dtype);
        return draw(kind.distribution(recipe, kind.name.ends_with("normal")), dtype, shape,
                    recipe.input_axis(), seed, stream_of(name));
      });
}

Initializer init::constant(double value) { return {"constant", {{"value", value}}}; }

Initializer init::normal(const NormalOptions& options) {
  return {"normal", {{"mean", options.mean}, {"std", options.std}, {"layout", options.layout}}};
}

Initializer init::uniform(const UniformOptions& options) {
  return {"uniform", {{"low", options.low}, {"high", options.high}, {"layout", options.layout}}};
}

Initializer init::kaiming_normal(const KaimingOptions& options) {
  return kaiming_initializer("kaiming_normal", options);
}

Initializer init::kaiming_uniform(const KaimingOptions& options) {
  return kaiming_initializer("kaiming_uniform", options);
}

Initializer init::xavier_normal(const XavierOptions& options) {
  return {"xavier_normal", {{"gain", options.gain}, {"layout", options.layout}}};
}

Initializer init::xavier_uniform(const XavierOptions& options) {
  return {"xavier_uniform", {{"gain", options.gain}, {"layout", options.layout}}};
}

}  // namespace pullback
