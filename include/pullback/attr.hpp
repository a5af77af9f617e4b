// Attributes: the settings of an op or an initialiser.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "pullback/dim.hpp"
#include "pullback/dtype.hpp"

#pragma GCC visibility push(default)
namespace pullback {

class Graph;

/// Where the channels are. For any rank, NCHW has them on axis 1 and NHWC on the last axis.
/// Convolution weights follow suit, as OIHW and OHWI.
enum class Layout : std::uint8_t { NCHW, NHWC };

/// A graph inside an attribute, such as a loop's body.
using Subgraph = std::shared_ptr<const Graph>;

/// What an attribute holds, in the order of Attr::Value.
enum class AttrType : std::uint8_t {
  absent,
  flag,
  integer,
  number,
  text,
  dtype,
  dim,
  integers,
  numbers,
  dims,
  graph,
};

/// The value of an attribute. Its schema converts it where nothing is lost: 2 to 2.0 or to [2].
class Attr {
 public:
  /// An enumerator, which the schema turns into the choice at that position.
  struct Choice {
    std::size_t index;
    bool operator==(const Choice&) const = default;
  };
  using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string, DType, Dim,
                             Ints, std::vector<double>, Shape, Subgraph, Choice>;

  /// Absent: the attribute takes its default.
  Attr();
  /// A value of each type. An enumerator stands for a choice, and an empty optional is absent.
  Attr(bool value);
  template <std::integral Integer>
  Attr(Integer value) : Attr(Value(static_cast<std::int64_t>(value))) {}
  Attr(double value);
  Attr(const char* value);
  Attr(const void*) = delete;
  Attr(std::string value);
  Attr(DType value);
  Attr(Dim value);
  Attr(Ints value);
  Attr(std::vector<double> value);
  Attr(Shape value);
  Attr(Subgraph value);
  template <class Enum>
    requires std::is_enum_v<Enum>
  Attr(Enum value) : Attr(Value(Choice{static_cast<std::size_t>(value)})) {}
  template <class T>
    requires(!std::same_as<T, Attr>)
  Attr(const std::optional<T>& value) : Attr(value ? Attr(*value) : Attr()) {}

  // Out of line, because a variant's members are large and attributes are everywhere.
  Attr(const Attr& other);
  Attr(Attr&& other) noexcept;
  Attr& operator=(const Attr& other);
  Attr& operator=(Attr&& other) noexcept;
  ~Attr();

  /// Whether it holds nothing, and what it holds.
  bool is_absent() const { return value_.index() == 0; }
  const Value& value() const { return value_; }

  /// Numbers compare by their bits, and graphs by their structure.
  bool operator==(const Attr& other) const;

 private:
  explicit Attr(Value value);
  Value value_;
};

/// The value as messages show it.
std::string to_string(const Attr& attr);

/// Attributes by name: `{{"groups", 2}, {"layout", Layout::NHWC}}`.
using Attrs = std::vector<std::pair<std::string, Attr>>;

/// One line of an attribute schema.
struct AttrSpec {
  std::string name;
  AttrType type;
  /// Without a default the attribute is required; with `Attr()` it may stay absent.
  std::optional<Attr> default_value = {};
  /// For text: the values allowed, in any letter case, in the order of the matching C++ enum.
  std::vector<std::string> choices = {};
};

}  // namespace pullback
#pragma GCC visibility pop
