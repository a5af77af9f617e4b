// The subcommands. Each adds itself to the program, with its options and what it does.
#pragma once

#include <CLI/CLI.hpp>

namespace pullback::cli {

void add_summary(CLI::App& program);
void add_run(CLI::App& program);
void add_grad(CLI::App& program);
void add_gradcheck(CLI::App& program);
void add_train(CLI::App& program);
void add_eval(CLI::App& program);
void add_convert(CLI::App& program);
void add_bench(CLI::App& program);
void add_draw(CLI::App& program);
void add_ops(CLI::App& program);

}  // namespace pullback::cli
