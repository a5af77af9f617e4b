// Byte-level BPE from a tokenizer.json, as SmolLM2 has it.
#pragma once

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <pullback/pullback.hpp>
#include <regex>
#include <string>

class Tokenizer {
 public:
  explicit Tokenizer(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw pullback::Error("cannot open " + path);
    const nlohmann::json model = nlohmann::json::parse(file).at("model");
    for (const auto& [spelling, id] : model.at("vocab").items()) {
      ids_[bytes_of(spelling)] = id;
      texts_[id] = bytes_of(spelling);
    }
    for (const nlohmann::json& merge : model.at("merges")) {
      const std::string both =
          merge.is_string() ? merge.get<std::string>()
                            : merge[0].get<std::string>() + ' ' + merge[1].get<std::string>();
      const std::size_t space = both.find(' ');
      ranks_.try_emplace({bytes_of(both.substr(0, space)), bytes_of(both.substr(space + 1))},
                         ranks_.size());
    }
  }

  std::int64_t id_of(const std::string& token) const { return ids_.at(token); }
  const std::string& text_of(std::int64_t id) const { return texts_.at(id); }

  // Words are split as GPT-2 does, and digits stand alone. All that is not ASCII counts as letters.
  pullback::Ints encode(const std::string& text) const {
    static const std::regex words(
        R"('(?:s|t|re|ve|m|ll|d)| ?(?:[A-Za-z]|[^\x00-\x7f])+|\d| ?[!-/:-@\[-`{-~]+|\s+(?![^\s\d])|[\s\S])");
    pullback::Ints ids;
    for (std::sregex_iterator word(text.begin(), text.end(), words), end; word != end; ++word) {
      for (const std::string& piece : merged(word->str())) ids.push_back(id_of(piece));
    }
    return ids;
  }

 private:
  // The file spells the 68 bytes that are not printable as the characters from U+0100 on.
  static std::string bytes_of(const std::string& spelling) {
    std::string bytes;
    for (std::size_t i = 0; i < spelling.size(); ++i) {
      int code = static_cast<unsigned char>(spelling[i]);
      if (code >= 0xc0) code = (code & 0x1f) << 6 | (spelling[++i] & 0x3f);
      if (code >= 0x100) code = code <= 0x120 ? code - 0x100 : code < 0x143 ? code - 0xa2 : 0xad;
      bytes += static_cast<char>(code);
    }
    return bytes;
  }

  std::vector<std::string> merged(const std::string& word) const {
    std::vector<std::string> pieces;
    for (const char byte : word) pieces.emplace_back(1, byte);
    while (true) {
      std::size_t best = 0, lowest = ranks_.size();
      for (std::size_t i = 1; i < pieces.size(); ++i) {
        const auto rank = ranks_.find({pieces[i - 1], pieces[i]});
        if (rank != ranks_.end() && rank->second < lowest)
          std::tie(best, lowest) = std::pair(i, rank->second);
      }
      if (best == 0) return pieces;
      pieces[best - 1] += pieces[best];
      pieces.erase(pieces.begin() + static_cast<std::ptrdiff_t>(best));
    }
  }

  std::map<std::string, std::int64_t> ids_;
  std::map<std::int64_t, std::string> texts_;
  std::map<std::pair<std::string, std::string>, std::size_t> ranks_;
};
