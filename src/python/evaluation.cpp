// Data sets, losses and evaluation.
#include "python/interruption.hpp"

namespace pullback::python {
namespace {

// Python borrows the trainer's copy of the model for the call, and finds it empty afterwards.
Var build_in_python(const nb::callable& build, Graph& model) {
  const nb::gil_scoped_acquire python_runs;
  const nb::object lent = nb::cast(std::exchange(model, Graph()));
  const auto give_back = [&](Graph* borrowed) { model = std::exchange(*borrowed, Graph()); };
  const std::unique_ptr<Graph, decltype(give_back)> loan(nb::cast<Graph*>(lent), give_back);
  Var loss;
  if (!nb::try_cast(build(lent), loss)) throw Error("the loss's function must return a variable.");
  return loss;
}

void bind_losses(nb::module_& module) {
  nb::class_<Loss>(module, "Loss", "What training minimises.")
      .def(nb::init_implicit<Var>(), "variable"_a)
      .def(
          "__init__",
          [](Loss* self, const std::string& name, const nb::callable& build) {
            // A copy of the loss may be made without the GIL, so it must not count Python's
            // references.
            const std::shared_ptr<const nb::callable> shared(
                new nb::callable(build), [](const nb::callable* last) {
                  const nb::gil_scoped_acquire python_runs;
                  delete last;
                });
            new (self)
                Loss(name, [shared](Graph& model) { return build_in_python(*shared, model); });
          },
          "name"_a, "build"_a, "The mean of what build(model) makes in a copy of the model.")
      .def_static("cross_entropy", Loss::cross_entropy,
                  "Between the first output and the class numbers in `target`.")
      .def_static("next_token", Loss::next_token,
                  "The same against the label of the next position.")
      .def_static("binary_cross_entropy", Loss::binary_cross_entropy)
      .def_static("mse", Loss::mse)
      .def_static("mae", Loss::mae);
}

void bind_datasets(nb::module_& module) {
  using Arrays = std::map<std::string, ArrayLike>;
  nb::class_<Dataset>(module, "Dataset",
                      "An array of rows for each input, by name. A dict serves as one.")
      .def(
          "__init__",
          [](Dataset* self, const Arrays& arrays) {
            std::vector<Dataset::Column> columns;
            for (const auto& [name, array] : arrays) columns.push_back({name, array.shared()});
            new (self) Dataset(columns);
          },
          "columns"_a)
      .def("__len__", &Dataset::size)
      .def("rows", &Dataset::rows, "begin"_a, "end"_a)
      .def("split", &Dataset::split, "share"_a,
           "The rows to train on, and that share of them held out.");
}

void bind_figures(nb::module_& module) {
  nb::class_<RocPoint>(module, "RocPoint")
      .def_ro("threshold", &RocPoint::threshold)
      .def_ro("false_positive_rate", &RocPoint::false_positive_rate)
      .def_ro("true_positive_rate", &RocPoint::true_positive_rate);
  nb::class_<CalibrationBin>(module, "CalibrationBin")
      .def_ro("count", &CalibrationBin::count)
      .def_ro("probability", &CalibrationBin::probability)
      .def_ro("frequency", &CalibrationBin::frequency);
  const auto figures = []<class Metrics>(nb::class_<Metrics> type) {
    return type.def_ro("precision", &Metrics::precision)
        .def_ro("recall", &Metrics::recall)
        .def_ro("f1", &Metrics::f1)
        .def_ro("roc_auc", &Metrics::roc_auc)
        .def_ro("calibration", &Metrics::calibration);
  };
  figures(nb::class_<ClassMetrics>(module, "ClassMetrics"))
      .def_ro("support", &ClassMetrics::support)
      .def_ro("roc", &ClassMetrics::roc);
  figures(nb::class_<ClassificationMetrics>(module, "ClassificationMetrics"))
      .def_ro("accuracy", &ClassificationMetrics::accuracy)
      .def_ro("top_k_accuracy", &ClassificationMetrics::top_k_accuracy)
      .def_ro("calibration_error", &ClassificationMetrics::calibration_error)
      .def_ro("classes", &ClassificationMetrics::classes)
      .def_ro("confusion", &ClassificationMetrics::confusion);
  nb::class_<RegressionMetrics>(module, "RegressionMetrics")
      .def_ro("mse", &RegressionMetrics::mse)
      .def_ro("mae", &RegressionMetrics::mae)
      .def_ro("r2", &RegressionMetrics::r2);
  nb::class_<Evaluation>(module, "Evaluation",
                         "The figures that suit the loss. The others are None.")
      .def_ro("loss", &Evaluation::loss)
      .def_ro("accuracy", &Evaluation::accuracy)
      .def_ro("perplexity", &Evaluation::perplexity)
      .def_ro("classification", &Evaluation::classification)
      .def_ro("regression", &Evaluation::regression);
}

}  // namespace

Dataset to_dataset(const DataLike& data) {
  return nb::cast<Dataset>(nb::isinstance<Dataset>(data.object) ? data.object
                                                                : nb::type<Dataset>()(data.object));
}

void bind_evaluation(nb::module_& module) {
  bind_losses(module);
  bind_datasets(module);
  bind_figures(module);
  const ClassificationOptions usual;
  module.def(
      "evaluate",
      [](const Graph& model, const Loss& loss, const DataLike& data, std::int64_t batch_size,
         int threads, std::int64_t top_k, bool curves, std::int64_t bins) {
        return interruptible([&, rows = to_dataset(data)] {
          return evaluate(model, loss, rows,
                          {batch_size, threads, {.top_k = top_k, .curves = curves, .bins = bins}});
        });
      },
      "model"_a, "loss"_a, "data"_a, nb::kw_only(), "batch_size"_a = 0, "threads"_a = 0,
      "top_k"_a = usual.top_k, "curves"_a = false, "bins"_a = usual.bins,
      "The loss and the metrics over all of the data, in inference mode.");
}

}  // namespace pullback::python
