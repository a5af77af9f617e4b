// What Graphviz makes of a text in DOT.
#pragma once

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/workspace.hpp"

namespace pullback {

using Texts = std::vector<std::string>;

/// The text that is drawn, sorted, with "|" between lines.
struct Picture {
  Picture(const Workspace& workspace, const std::string& dot) {
    workspace.write("picture.dot", dot);
    const Outcome outcome = workspace.launch("dot", "-Tjson picture.dot");
    INFO(dot << outcome.err);
    REQUIRE(outcome.status == 0);
    const auto layout = nlohmann::json::parse(outcome.out);
    for (const auto& object : layout.value("objects", nlohmann::json::array())) {
      (object.contains("bb") ? frames : boxes).push_back(text_of(object));
      fills[text_of(object)] = object.at("fillcolor");
    }
    for (const auto& edge : layout.value("edges", nlohmann::json::array()))
      arrows.push_back(text_of(edge));
    for (Texts* texts : {&boxes, &frames, &arrows}) std::ranges::sort(*texts);
  }

  Texts boxes, frames, arrows;
  std::map<std::string, std::string> fills;

 private:
  static std::string text_of(const nlohmann::json& object) {
    std::string lines;
    for (const auto& step : object.value("_ldraw_", nlohmann::json::array())) {
      if (step.at("op") != "T") continue;
      std::string line = step.at("text");
      line.erase(0, line.find_first_not_of(' ')).erase(line.find_last_not_of(' ') + 1);
      lines += (lines.empty() ? "" : "|") + line;
    }
    return lines;
  }
};

}  // namespace pullback
