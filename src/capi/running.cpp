// The C calls that run and train graphs.
#include "capi/arguments.hpp"
#include "pullback/train.hpp"

using namespace pullback;
using namespace pullback::capi;

// NOLINTBEGIN(readability-identifier-naming): the names of pullback.h
struct pb_plan {
  Plan plan;
  std::vector<Tensor> inputs = {}, outputs = {};
};

struct pb_trainer {
  Trainer trainer;
  std::vector<Tensor> batch = {};
};
// NOLINTEND(readability-identifier-naming)

pb_status pb_plan_create(pb_graph* graph, pb_var* const* inputs, int input_count,
                         pb_var* const* outputs, int output_count, const char* dims, int threads,
                         pb_plan** plan) {
  return guarded([&] {
    required(plan, "the result");
    Interpreter interpreter(required(graph, "the graph")->graph, {.threads = threads});
    *plan = new pb_plan{
        interpreter.prepare({variables_of(inputs, input_count, "the inputs"), parse_dims(dims),
                             variables_of(outputs, output_count, "the outputs")})};
  });
}

pb_status pb_plan_run(pb_plan* plan, const pb_array* inputs, int input_count,
                      const pb_array* outputs, int output_count) {
  return guarded([&] {
    borrow_all(items(inputs, input_count, "the inputs"), required(plan, "the plan")->inputs);
    borrow_all(items(outputs, output_count, "the outputs"), plan->outputs);
    plan->plan.run(plan->inputs, plan->outputs);
    // An array without memory is no borrower, so the run would have replaced it.
    for (int i = 0; i < output_count; ++i) {
      if (plan->outputs[i].size() > 0 && plan->outputs[i].data() != outputs[i].data)
        throw Error("output " + std::to_string(i) +
                    " has elements, but its array has no room for them.");
    }
  });
}

void pb_plan_free(pb_plan* plan) { delete plan; }

pb_status pb_trainer_create(pb_graph* graph, const char* loss, const char* optimizer,
                            const char* settings, int threads, pb_trainer** trainer) {
  return guarded([&] {
    required(trainer, "the result");
    const Graph& model = required(graph, "the graph")->graph;
    const TrainerOptions options{
        make_optimizer(required(optimizer, "the optimiser"), parse_attrs(settings)), threads};
    *trainer =
        new pb_trainer{Trainer(model, Loss::by_name(model, required(loss, "the loss")), options)};
  });
}

pb_status pb_trainer_step(pb_trainer* trainer, const pb_array* batch, int count, double* loss) {
  return guarded([&] {
    borrow_all(items(batch, count, "the batch"), required(trainer, "the trainer")->batch);
    const double before = trainer->trainer.step(trainer->batch);
    if (loss != nullptr) *loss = before;
  });
}

pb_status pb_trainer_fit(pb_trainer* trainer, const pb_array* data, int count, int64_t batch_size,
                         int64_t epochs, double* loss) {
  return guarded([&] {
    const std::vector<Var>& inputs = required(trainer, "the trainer")->trainer.inputs();
    if (count != std::ssize(inputs))
      throw Error("the loss needs " + std::to_string(inputs.size()) + " arrays, not " +
                  std::to_string(count) + ".");
    std::vector<Dataset::Column> columns;
    for (const pb_array& array : items(data, count, "the data"))
      columns.push_back({inputs[columns.size()].name(), borrowed(&array)});
    const Progress last = trainer->trainer.fit(Dataset(columns), {batch_size, epochs});
    if (loss != nullptr) *loss = last.mean_loss;
  });
}

pb_status pb_trainer_save(const pb_trainer* trainer, const char* path) {
  return guarded([&] {
    required(trainer, "the trainer")->trainer.save_checkpoint(required(path, "the path"));
  });
}

pb_status pb_trainer_load(pb_trainer* trainer, const char* path) {
  return guarded([&] {
    required(trainer, "the trainer")->trainer.load_checkpoint(required(path, "the path"));
  });
}

void pb_trainer_free(pb_trainer* trainer) { delete trainer; }
