// CSV files, with and without named columns. Labels must come back as they were written.
#include <numeric>

#include "fuzz/target.hpp"
#include "pullback/train/table.hpp"

void pullback::fuzz::test_input(std::string_view bytes) {
  const std::filesystem::path file = file_of(bytes, "table.csv");
  Graph plain, model;
  succeeds([&] { load_tables(plain, {{"x", file}}, {.remember = false}); });
  succeeds([&] { load_tables(plain, {{"x", file, {"1"}}}, {.decimal = ','}); });
  model.input("x", float16, {"batch", "width"});
  if (!succeeds([&] { load_tables(model, {{"x", file}, {"target", file, {"kind"}}}); })) return;
  Ints numbers(class_labels(model).size());
  if (numbers.empty()) return;
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor classes = Tensor::from({std::ssize(numbers)}, numbers);
  model.set_outputs({model.input("number", int64, {"batch"})});
  save_predictions(model, {classes}, file);
  if (load_tables(model, {{"target", file, {"class"}}})[0].values != classes)
    report("the labels have changed");
}
