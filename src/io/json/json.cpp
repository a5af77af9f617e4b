#include "io/json/json.hpp"

#include <utf8.h>

#include <algorithm>
#include <clocale>

#include "io/size_tally.hpp"

namespace pullback::io {
namespace {

// Counts characters as an editor does: from 1, and without the byte order mark.
std::string line_and_column(std::string_view before) {
  if (before.starts_with("\xef\xbb\xbf")) before.remove_prefix(3);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return fmt::format(
      "line {}, column {}", std::ranges::count(before, '\n') + 1,
      utf8::distance(line.begin(), utf8::find_invalid(line.begin(), line.end())) + 1);
}

// The parser's reason, without its own heading and its echo of the input, which can be any bytes.
std::string syntax_reason(const Json::exception& error) {
  constexpr int number_overflow = 406;
  if (error.id == number_overflow) return "this number is too large for float64";
  const std::string message = error.what();
  const std::size_t start = message.find(" - ") + 3;
  return message.substr(start, message.find("; last read", start) - start);
}

// `rest` starts at the character that the parser stopped at.
std::string_view syntax_advice(std::string_view before, std::string_view rest) {
  if (rest.empty()) return " The text is cut short, or a bracket or quotation mark is not closed.";
  if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
    return R"( Write "NaN", "Infinity" and "-Infinity" in quotation marks.)";
  }
  if (rest.starts_with("//") || rest.starts_with("/*")) return " JSON has no comments.";
  if (rest.starts_with('\'')) return " JSON takes double quotation marks.";
  if ((rest[0] == ']' || rest[0] == '}') &&
      before.substr(0, before.find_last_not_of(" \t\r\n") + 1).ends_with(',')) {
    return " Remove the comma before it.";
  }
  return static_cast<unsigned char>(rest[0]) >= 0xfe || rest[0] == '\0' ? " Save it as UTF-8." : "";
}

// The parser converts numbers by the locale, and misreads them where its decimal point takes two
// bytes. This gives the thread the C locale for a while.
class ClassicLocale {
 public:
  ClassicLocale() : classic_(newlocale(LC_ALL_MASK, "C", nullptr)) {
    if (classic_ == nullptr) throw std::bad_alloc();
    previous_ = uselocale(classic_);
  }
  ~ClassicLocale() {
    uselocale(previous_);
    freelocale(classic_);
  }
  ClassicLocale(const ClassicLocale&) = delete;
  ClassicLocale& operator=(const ClassicLocale&) = delete;

 private:
  locale_t classic_, previous_;
};

// The parser's own builder lets the last of two equal keys win in silence.
class DocumentBuilder final : public nlohmann::json_sax<Json> {
 public:
  DocumentBuilder(std::string_view text, Json& root) : text_(text), slot_(&root) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  // Only numbers with a minus sign arrive as signed.
  bool number_integer(std::int64_t value) override { return value == 0 ? add(-0.0) : add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(Json::binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(Json::value_t::object); }
  bool end_object() override { return close(); }
  bool start_array(std::size_t) override { return open(Json::value_t::array); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    const auto [member, is_new] = open_.back().value->get_ref<Json::object_t&>().try_emplace(name);
    if (!is_new) fail("{}the key {} is given twice. Keep one of them.", place(), quote(name));
    size_.add(sizeof(*member) + name.size());
    open_.back().key = &member->first;
    slot_ = &member->second;
    return true;
  }

  bool parse_error(std::size_t position, const std::string&,
                   const Json::exception& error) override {
    const std::size_t at = std::min(position - 1, text_.size());
    fail("{}: not valid JSON: {}.{}", line_and_column(text_.substr(0, at)), syntax_reason(error),
         syntax_advice(text_.substr(0, at), text_.substr(at)));
  }

 private:
  struct Container {
    Json* value;
    const std::string* key = nullptr;
  };

  // In a graph file each body lies four levels further in, and data has a level for each axis.
  void check_depth() const {
    const std::int64_t beside_data = std::ssize(open_) - limits_.rank;
    if (beside_data <= 0 || (beside_data - 3) / 4 <= limits_.nesting) return;
    throw LimitError(
        Limit::nesting,
        fmt::format(
            "lists and objects are nested {} deep, more than the limits nesting = {} and rank = {} "
            "have a use for.",
            open_.size() + 1, limits_.nesting, limits_.rank));
  }

  bool add(Json value) {
    size_.add(sizeof(Json) + (value.is_primitive() ? 0 : sizeof(Json::object_t)));
    if (!open_.empty() && open_.back().value->is_array()) {
      slot_ = &open_.back().value->get_ref<Json::array_t&>().emplace_back();
    }
    *slot_ = std::move(value);
    return true;
  }

  bool open(Json::value_t type) {
    check_depth();
    add(type);
    open_.push_back({slot_});
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  // "nodes[3]: attrs: ", the way to the innermost container.
  std::string place() const {
    std::string path;
    for (std::size_t i = 0; i + 1 < open_.size(); ++i) {
      path += open_[i].value->is_array() ? fmt::format("[{}]", open_[i].value->size() - 1)
                                         : (path.empty() ? "" : ": ") + *open_[i].key;
    }
    return path.empty() ? path : path + ": ";
  }

  std::string_view text_;
  Json* slot_;
  std::vector<Container> open_;
  Limits limits_ = limits();
  SizeTally size_;
};

}  // namespace

Json parse_json(std::string_view text) {
  const ClassicLocale locale;
  Json document;
  DocumentBuilder builder(text, document);
  Json::sax_parse(text.data(), text.data() + text.size(), &builder);
  // The parser takes a zero byte for the end, and would drop what follows it.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    fail("{}: not valid JSON: there is a zero byte.", line_and_column(text.substr(0, zero)));
  }
  return document;
}

std::string dump_json(const Json& value) {
  try {
    return value.dump();
  } catch (const Json::type_error&) {
    fail("names and text must be UTF-8, but {:.200} is not.",
         value.dump(-1, ' ', true, Json::error_handler_t::replace));
  }
}

void fail_expected(std::string_view expected, const Json& given) {
  constexpr std::size_t longest_shown = 80;
  const std::string shown = given.is_array()    ? "a list"
                            : given.is_object() ? "an object"
                                                : dump_json(given);
  fail("expected {}, not {}.", expected, shown.size() > longest_shown ? "a long text" : shown);
}

const std::string& read_text(const Json& value) {
  if (!value.is_string()) fail_expected("text in quotation marks", value);
  return value.get_ref<const std::string&>();
}

const Json::array_t& read_list(const Json& value) {
  if (!value.is_array()) fail_expected("a list in square brackets", value);
  return value.get_ref<const Json::array_t&>();
}

JsonObject::JsonObject(const Json& value) : members_(value.get_ptr<const Json::object_t*>()) {
  if (members_ == nullptr) fail_expected("an object in braces", value);
}

void JsonObject::allow(const std::vector<std::string_view>& keys) const {
  for (const auto& [key, value] : *members_) {
    if (std::ranges::find(keys, key) != keys.end()) continue;
    fail("unknown key {}.{}", quote(key),
         suggest(key, std::vector<std::string>(keys.begin(), keys.end())));
  }
}

const Json* JsonObject::find(std::string_view key) const {
  const auto member = members_->find(key);
  return member == members_->end() || member->second.is_null() ? nullptr : &member->second;
}

}  // namespace pullback::io
