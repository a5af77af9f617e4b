// Recurrent layers, and the loops over tensor arrays that Paddle makes of a cell.
#include <algorithm>

#include "io/paddle/call.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/nn.hpp"
#include "pullback/ops/rnn.hpp"

namespace pullback::paddle {
namespace {

// The output, and then the last states.
Vars recurrent_layer(const std::string& mode, Var x, const RnnWeights& weights, const Vars& states,
                     const SequenceOptions& sequence) {
  if (states.size() != (mode == "LSTM" ? 2 : 1)) fail("{} has {} states.", mode, states.size());
  if (mode == "LSTM") {
    const LstmResult result = lstm(x, weights, {states[0], states[1]}, sequence);
    return {result.output, result.state.hidden, result.state.cell};
  }
  if (mode != "GRU" && mode != "RNN_TANH" && mode != "RNN_RELU")
    fail("the mode {} is not supported.", mode);
  const RnnResult result =
      mode == "GRU" ? gru(x, weights, states[0], sequence)
                    : rnn(x, weights, states[0], sequence,
                          {mode == "RNN_RELU" ? RnnActivation::relu : RnnActivation::tanh});
  return {result.output, result.hidden};
}

// The list has two weights for each direction of each layer, and after all those the biases.
Value convert_rnn(Call& call) {
  for (const char* name : {"input_size", "hidden_size", "seed"}) call.ignore(name);
  call.optional_input(4);  // The state of the dropout's generator.
  const Vars first = call.list(1), all = call.list(2);
  const std::int64_t layers = call.integer("num_layers"),
                     directions = call.flag("is_bidirec") ? 2 : 1;
  if (all.empty() || all.size() % (4 * directions) != 0 ||
      std::ssize(all) / (4 * directions) != layers)
    fail("it has {} weights and biases for {} layers.", all.size(), layers);
  const SequenceOptions sequence{
      directions == 2 ? RnnDirection::bidirectional : RnnDirection::forward, false,
      call.optional_input(3)};
  const DropoutOptions between{.rate = call.number("dropout_prob"),
                               .training = !call.flag("is_test")};
  Var x = call.input();
  std::vector<Vars> last(first.size());
  for (std::int64_t layer = 0; layer < layers; ++layer) {
    const auto of_layer = [&](std::size_t offset) {
      const std::size_t index = offset + 2 * directions * layer;
      return directions == 2 ? stack({all[index], all[index + 2]}) : unsqueeze(all[index], 0);
    };
    Vars states;
    for (const Var state : first)
      states.push_back(narrow(state, 0, layer * directions, directions));
    if (layer > 0 && between.rate > 0) x = dropout(x, between);
    const std::size_t biases = all.size() / 2;
    const Vars results = recurrent_layer(
        call.text("mode"), x, {of_layer(0), of_layer(1), of_layer(biases), of_layer(biases + 1)},
        states, sequence);
    x = results[0];
    for (std::size_t i = 0; i < last.size(); ++i) last[i].push_back(results[i + 1]);
  }
  Vars states;
  for (const Vars& each : last) states.push_back(concat(each));
  call.define(2, states);
  return x;
}

Dim row_count(const Vars& array) {
  Dim count;
  for (const Var block : array) count = count + block.dim(0);
  return count;
}

Value convert_array_write(Call& call) {
  Vars array = call.list();
  if (row_count(array) != call.known_integer(2))
    fail("only a write to an array's end is supported.");
  array.push_back(unsqueeze(call.input(1), 0));
  return array;
}

// A loop that counts from 0 up to a bound. Each trip may append to arrays, and read the latest item
// of one that had one item to begin with. That is a scan, whose carry are those items.
class CountedLoop {
 public:
  explicit CountedLoop(Call& call) : call_(call), body_(call.operation().body) {
    const auto ends_in = [&](std::ptrdiff_t back, std::string_view type, std::size_t inputs) {
      return std::ssize(body_) >= back && body_.end()[-back].type == type &&
             body_.end()[-back].inputs.size() == inputs;
    };
    require(ends_in(1, "yield", 1) && ends_in(2, "assign_out_", 2) && ends_in(3, "less_than", 2));
    const Operation& test = body_.end()[-3];
    require(!test.outputs.empty() &&
            body_.end()[-2].inputs == std::vector{test.outputs[0].id, body_.back().inputs[0]});
    counter_ = test.inputs[0];
    Call bounds(call.graph(), call.values(), test);
    require(bounds.known_integer(0) == 0);
    trips_ = onnx::to_extent(bounds.input(1));
    call.input();
    for (const Operation& operation : body_) {
      if (operation.type != "array_write_" || operation.inputs.empty()) continue;
      const Vars array = Call(call.graph(), call.values(), operation).list();
      require(row_count(array) == 0 || row_count(array) == 1);
      written_.push_back(operation.inputs[0]);
      if (array.empty()) continue;
      carried_.push_back(operation.inputs[0]);
      first_.push_back(concat(array)[0]);
    }
  }

  void add() const {
    const ScanResult all =
        scan(first_, {range(call_.graph(), trips_)},
             [&](const Vars& carry, const Vars& now) { return trip(carry, now[0]); });
    for (std::size_t i = 0; i < written_.size(); ++i)
      std::get<Vars>(call_.values()[written_[i]] = blocks_of(written_[i]))
          .push_back(all.outputs[i]);
    call_.values()[counter_] = from_dim(call_.graph(), trips_);
    call_.values().erase(body_.back().inputs[0]);
  }

 private:
  static void require(bool holds) {
    if (!holds) fail("only the loops that paddle.nn.RNN and BiRNN make are supported.");
  }

  Vars blocks_of(Id array) const {
    const Vars* blocks = std::get_if<Vars>(&call_.values()[array]);
    return blocks == nullptr ? Vars() : *blocks;
  }

  ScanResult trip(const Vars& carry, Var step) const {
    Values values = call_.values();
    values[counter_] = step;
    ScanResult next{carry, {}};
    int increments = 0;
    for (const Operation& operation : std::span(body_).first(body_.size() - 3)) {
      Call inner(call_.graph(), values, operation);
      const bool is_read = operation.type == "array_read",
                 is_write = operation.type == "array_write_";
      if (!is_read && !is_write) {
        if (operation.type.ends_with('_') && !operation.inputs.empty() &&
            call_.values().contains(operation.inputs.back()))
          require(operation.type == "increment_" && operation.inputs[0] == counter_ &&
                  inner.number("value") == 1 && ++increments == 1);
        add_operation(call_.graph(), values, operation);
        continue;
      }
      require(operation.inputs.size() > 1 && operation.inputs.back() == counter_);
      const std::size_t place = std::ranges::find(carried_, operation.inputs[0]) - carried_.begin();
      const bool is_carried = place < carry.size();
      require(is_read ? is_carried && increments == 0 : increments == (is_carried ? 1 : 0));
      if (is_read) {
        inner.define(0, carry[place]);
        continue;
      }
      next.outputs.push_back(inner.input(1));
      if (is_carried) next.carry[place] = reshape(inner.input(1), carry[place].shape());
    }
    require(increments == 1);
    return next;
  }

  Call& call_;
  const std::vector<Operation>& body_;
  Id counter_;
  Dim trips_;
  std::vector<Id> written_, carried_;
  Vars first_;
};

Value convert_while(Call& call) {
  CountedLoop(call).add();
  return {};
}

Value convert_array_to_tensor(Call& call) {
  if (!call.flag("use_stack")) fail("only an array that is stacked is supported.");
  return move_axes(concat(call.list()), 0, call.integer("axis"));
}

}  // namespace

Converters recurrent_converters() {
  return {
      {"array_read",
       [](Call& c) -> Value { return gather(concat(c.list()), as_scalar(c.input(1))); }},
      {"array_to_tensor", convert_array_to_tensor},
      {"array_write", convert_array_write},
      {"create_array", [](Call&) -> Value { return Vars(); }},
      {"rnn", convert_rnn},
      {"while", convert_while},
      {"yield", [](Call&) -> Value { fail("it must end a loop."); }},
  };
}

}  // namespace pullback::paddle
