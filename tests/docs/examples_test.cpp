// Follows the manual as a reader would, and compares what its pages say is printed.
//
// - A page's `cpp` blocks run first, as one program. "// Prints: " states a line of its output.
// - A `json NAME` or `csv NAME` block is saved as that file.
// - In a `console` block, each "$ " line runs, and the lines below it state its standard output.
//   "..." stands for any lines.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <regex>
#include <sstream>

#include "cli/workspace.hpp"
#include "docs/page.hpp"

namespace {

// Trained figures differ a little between SIMD targets, so a decimal may be off by 1%.
bool states(const std::string& stated, const std::string& printed) {
  static const std::regex decimal(R"(\d+\.\d+)");
  if (std::regex_replace(stated, decimal, "#") != std::regex_replace(printed, decimal, "#"))
    return false;
  using Matches = std::sregex_iterator;
  return std::equal(Matches(stated.begin(), stated.end(), decimal), Matches(),
                    Matches(printed.begin(), printed.end(), decimal),
                    [](const std::smatch& a, const std::smatch& b) {
                      return std::abs(std::stod(a.str()) - std::stod(b.str())) <=
                             0.01 * std::stod(a.str());
                    });
}

bool states_all(std::span<const std::string> stated, std::span<const std::string> printed) {
  if (stated.empty()) return printed.empty();
  const bool skips = stated.front() == "...";
  if (skips && states_all(stated.subspan(1), printed)) return true;
  return !printed.empty() && (skips || states(stated.front(), printed.front())) &&
         states_all(stated.subspan(skips ? 0 : 1), printed.subspan(1));
}

void check_output(const Lines& stated, const std::string& printed) {
  INFO(fmt::format("stated:\n{}\nprinted:\n{}", fmt::join(stated, "\n"), printed));
  CHECK(states_all(stated, lines_of(std::istringstream(printed))));
}

// The text elements of an SVG, which do not depend on the fonts or on Graphviz's version.
Lines words_of(const std::filesystem::path& svg) {
  Lines words;
  for (const std::string& line : lines_of(std::ifstream(svg))) {
    if (line.starts_with("<text")) words.push_back(line.substr(line.find('>')));
  }
  std::ranges::sort(words);
  return words;
}

// Works in an empty directory that has the examples and the fixtures, and catches what goes to
// std::cout.
class Reader : public pullback::Workspace {
 public:
  Reader() {
    for (const char* name : {"examples", "tests"})
      std::filesystem::create_directory_symlink(source_directory / name, path(name));
    std::filesystem::current_path(path(""));
  }
  ~Reader() {
    std::cout.rdbuf(console_);
    std::error_code ignored;
    std::filesystem::current_path(home_, ignored);
  }

  void follow(const PageProgram& program) {
    INFO(program.page.filename());
    const Page page(program.page);
    run_program(page, program.run);
    for (const auto& [info, lines] : page.blocks) {
      if (info.starts_with("json ") || info.starts_with("csv "))
        write(info.substr(info.find(' ') + 1), fmt::format("{}", fmt::join(lines, "\n")));
      if (info == "console") run_session(lines);
    }
  }

 private:
  void run_program(const Page& page, void (*program)()) {
    constexpr std::string_view mark = "// Prints: ";
    Lines stated;
    for (const Page::Block& block : page.blocks) {
      for (const std::string& line : block.lines) {
        if (const std::size_t at = line.find(mark); at != std::string::npos)
          stated.push_back(line.substr(at + mark.size()));
      }
    }
    printed_.str("");
    std::cout.rdbuf(printed_.rdbuf());
    program();
    std::cout.rdbuf(console_);
    check_output(stated, printed_.str());
  }

  void run_session(const Lines& lines) const {
    for (auto line = lines.begin(); line != lines.end();) {
      std::string command = *line++;
      while (command.ends_with('\\') && line != lines.end()) command += "\n" + *line++;
      const auto next = std::find_if(
          line, lines.end(), [](const std::string& each) { return each.starts_with("$ "); });
      INFO(command);
      run_command(command, {line, next});
      line = next;
    }
  }

  void run_command(const std::string& command, const Lines& stated) const {
    constexpr std::string_view alone = "$ pullback ";
    constexpr std::string_view in_two_ranks = "$ mpirun -n 2 pullback ";
    if (command.starts_with(alone)) {
      check_output(stated, pullback(command.substr(alone.size())).out);
      return;
    }
    REQUIRE(command.starts_with(in_two_ranks));
#ifdef PULLBACK_MPIEXEC
    // Open MPI, on shared memory and loopback alone, for any user and any processors.
    const pullback::Outcome outcome =
        launch("env",
               "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 "
               "OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none "
               "OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1 '" PULLBACK_MPIEXEC
               "' --oversubscribe --bind-to none -n 2 '" PULLBACK_COMMAND "' " +
                   command.substr(in_two_ranks.size()));
    INFO(outcome.err);
    CHECK(outcome.status == 0);
    check_output(stated, outcome.out);
#endif
  }

  std::filesystem::path home_ = std::filesystem::current_path();
  std::streambuf* console_ = std::cout.rdbuf();
  std::ostringstream printed_;
};

}  // namespace

TEST_CASE("a stated output differs from one with other words, numbers or lines") {
  CHECK(states_all(Lines{"...", "loss 0.5000", "..."}, Lines{"a", "b", "loss 0.5004"}));
  CHECK_FALSE(states_all(Lines{"...", "loss 0.50"}, Lines{"loss 0.51"}));
  CHECK_FALSE(states_all(Lines{"rows 1000"}, Lines{"rows 1001"}));
  CHECK_FALSE(states_all(Lines{"loss 0.5"}, Lines{"loss -0.5"}));
  CHECK_FALSE(states_all(Lines{"a"}, Lines{"a", "b"}));
}

TEST_CASE_METHOD(Reader, "the manual's examples give what it states, and the README's picture") {
  for (const PageProgram& program : page_programs()) follow(program);
  const Lines drawn = words_of(path("gradient.svg"));
  CHECK(!drawn.empty());
  CHECK(drawn == words_of(source_directory / "docs/gradient.svg"));
}

TEST_CASE("each page about a task has an example that runs") {
  for (const PageProgram& program : page_programs()) {
    INFO(program.page.filename());
    CHECK(std::ranges::any_of(Page(program.page).blocks, [](const Page::Block& block) {
      return block.info == "cpp" || block.info == "console";
    }));
  }
}
