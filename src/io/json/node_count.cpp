#include "io/json/node_count.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/limits.hpp"

namespace pullback::io {
namespace {

constexpr std::size_t counted_piece = 1 << 20;

// Follows only quotation marks and brackets, so the text can come in pieces that end anywhere.
class NodeCounter {
 public:
  void add(std::string_view piece) {
    for (const char *next = piece.data(), *end = next + piece.size(); next != end; ++next) {
      const char c = *next;
      if (is_in_text_) {
        if (c == '"' && !is_escaped_) {
          is_in_text_ = false;
        } else {
          is_escaped_ = c == '\\' && !is_escaped_;
          text_ = text_ << 8 | static_cast<unsigned char>(c);
        }
        continue;
      }
      switch (c) {
        case '"':
          is_in_text_ = true;
          text_ = 0;
          break;
        case '[':
        case '{': open(c); break;
        case ']':
        case '}': depth_ -= depth_ > 0 ? 1 : 0; break;
        case ',': count_ += inside() == Place::outputs ? 1 : 0; break;
        default: break;
      }
    }
    with_context([] { return "in the text so far"; }, [&] { check_nodes(count_); });
  }

 private:
  enum class Place : char { other, nodes, node, outputs };

  // As `text_` holds a word of up to seven characters.
  static constexpr std::uint64_t packed(std::string_view word) {
    std::uint64_t bits = 0;
    for (const char c : word) bits = bits << 8 | static_cast<unsigned char>(c);
    return bits;
  }

  Place inside() const { return depth_ < places_.size() ? places_[depth_] : Place::other; }

  void open(char bracket) {
    constexpr std::uint64_t nodes_key = packed("nodes"), outputs_key = packed("outputs");
    Place place = Place::other;
    if (bracket == '{') {
      if (inside() == Place::nodes) place = Place::node;
    } else if (text_ == nodes_key) {
      place = Place::nodes;
    } else if (text_ == outputs_key && inside() == Place::node) {
      place = Place::outputs;
    }
    // A node counts once for its first result, and once for each comma among its results.
    if (place == Place::node) ++count_;
    if (++depth_ < places_.size()) places_[depth_] = place;
    text_ = 0;
  }

  std::array<Place, 1024> places_ = {};
  std::size_t depth_ = 0;
  bool is_in_text_ = false, is_escaped_ = false;
  /// The last eight characters of the latest text in quotation marks.
  std::uint64_t text_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace

void check_node_count(std::string_view text) {
  if (text.size() <= counted_piece) return;
  NodeCounter counter;
  for (std::size_t done = 0; done < text.size(); done += counted_piece)
    counter.add(text.substr(done, counted_piece));
}

void check_node_count(const InputFile& file) {
  if (file.size() <= counted_piece) return;
  NodeCounter counter;
  std::vector<char> buffer(counted_piece);
  for (std::uint64_t done = 0; done < file.size(); done += counted_piece) {
    const std::size_t count = std::min<std::uint64_t>(counted_piece, file.size() - done);
    file.read(done, {buffer.data(), count});
    counter.add({buffer.data(), count});
  }
}

}  // namespace pullback::io
