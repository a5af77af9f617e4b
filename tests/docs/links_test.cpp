#include <algorithm>
#include <cctype>
#include <set>

#include "docs/page.hpp"

namespace {

namespace fs = std::filesystem;

Lines links_in(const Page& page) {
  Lines links;
  for (const std::string& line : page.prose) {
    for (std::size_t at = line.find("]("); at != std::string::npos; at = line.find("](", at + 2)) {
      const bool is_in_code = std::count(line.data(), line.data() + at, '`') % 2 == 1;
      if (!is_in_code) links.push_back(line.substr(at + 2, line.find(')', at) - at - 2));
    }
  }
  return links;
}

// As GitHub makes them of the headings.
std::set<std::string> anchors_in(const Page& page) {
  std::set<std::string> anchors;
  for (const std::string& line : page.prose) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const unsigned char c : line.substr(line.find(' ') + 1)) {
      if (c == ' ') anchor += '-';
      if (std::isalnum(c) != 0 || c == '-' || c == '_')
        anchor += static_cast<char>(std::tolower(c));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

std::vector<fs::path> manual_pages() {
  std::vector<fs::path> pages;
  for (const fs::directory_entry& entry : fs::directory_iterator(source_directory / "docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  return pages;
}

}  // namespace

TEST_CASE("each link in the docs leads to a file, and to a heading if it names one") {
  std::vector<fs::path> pages = manual_pages();
  pages.push_back(source_directory / "README.md");
  for (const fs::path& path : pages) {
    for (const std::string& link : links_in(Page(path))) {
      if (link.find("://") != std::string::npos) continue;
      INFO(path.filename() << " links to " << link);
      const std::size_t hash = link.find('#');
      const fs::path target = hash == 0 ? path : path.parent_path() / link.substr(0, hash);
      CHECK(fs::exists(target));
      if (hash != std::string::npos && fs::exists(target))
        CHECK(anchors_in(Page(target)).contains(link.substr(hash + 1)));
    }
  }
}

TEST_CASE("the README links to every page of the manual") {
  const Lines links = links_in(Page(source_directory / "README.md"));
  for (const fs::path& path : manual_pages())
    CHECK_THAT(links, Catch::Matchers::VectorContains("docs/" + path.filename().string()));
}
