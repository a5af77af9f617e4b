// Optimisers from a name and settings, as other languages ask for them.
#include <algorithm>

#include "core/fail.hpp"
#include "graph/schema.hpp"
#include "pullback/train/optimizer.hpp"

namespace pullback {
namespace {

using OptionField = std::pair<std::string, std::variant<double*, bool*, std::int64_t*>>;

template <class Options>
std::vector<OptionField> fields_of(Options& o) {
  std::vector<OptionField> all = {{"weight_decay", &o.weight_decay}};
  if constexpr (requires { o.learning_rate; }) all.emplace_back("learning_rate", &o.learning_rate);
  if constexpr (requires { o.momentum; }) all.emplace_back("momentum", &o.momentum);
  if constexpr (requires { o.nesterov; }) all.emplace_back("nesterov", &o.nesterov);
  if constexpr (requires { o.beta1; }) all.emplace_back("beta1", &o.beta1);
  if constexpr (requires { o.beta2; }) all.emplace_back("beta2", &o.beta2);
  if constexpr (requires { o.epsilon; }) all.emplace_back("epsilon", &o.epsilon);
  if constexpr (requires { o.momentum_decay; })
    all.emplace_back("momentum_decay", &o.momentum_decay);
  if constexpr (requires { o.initial_sum; }) all.emplace_back("initial_sum", &o.initial_sum);
  if constexpr (requires { o.rho; }) all.emplace_back("rho", &o.rho);
  if constexpr (requires { o.alpha; }) all.emplace_back("alpha", &o.alpha);
  if constexpr (requires { o.centered; }) all.emplace_back("centered", &o.centered);
  if constexpr (requires { o.history; }) all.emplace_back("history", &o.history);
  return all;
}

void fill_fields(const std::vector<OptionField>& fields, const Attrs& settings) {
  constexpr AttrType types[] = {AttrType::number, AttrType::flag, AttrType::integer};
  std::vector<AttrSpec> schema;
  for (const auto& [name, field] : fields) schema.push_back({name, types[field.index()], Attr()});
  const std::vector<Attr> values = resolve_attrs(schema, settings);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (values[i].is_absent()) continue;
    std::visit([&]<class T>(T* field) { *field = std::get<T>(values[i].value()); },
               fields[i].second);
  }
}

template <class Options>
Optimizer configured(std::string_view name, Optimizer (*make)(const Options&),
                     const Attrs& settings) {
  Options options;
  with_context([&] { return name; }, [&] { fill_fields(fields_of(options), settings); });
  return make(options);
}

}  // namespace

Optimizer make_optimizer(std::string_view name, const Attrs& settings) {
  std::optional<Optimizer> made;
  std::vector<std::string> known;
  const auto offer = [&](const char* own_name, auto make) {
    known.emplace_back(own_name);
    if (same_word(name, own_name)) made = configured(own_name, make, settings);
  };
  offer("sgd", sgd);
  offer("adam", adam);
  offer("lazy_adam", lazy_adam);
  offer("amsgrad", amsgrad);
  offer("adabelief", adabelief);
  offer("adamw", adamw);
  offer("adamax", adamax);
  offer("nadam", nadam);
  offer("adagrad", adagrad);
  offer("adadelta", adadelta);
  offer("rmsprop", rmsprop);
  offer("lbfgs", lbfgs);
  if (!made) fail("unknown optimiser \"{}\".{}", name, suggest(name, known));
  return *made;
}

}  // namespace pullback
