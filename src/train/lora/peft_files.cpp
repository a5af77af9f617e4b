// Adapters alone, in the two files of PEFT.
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.hpp"
#include "pullback/io.hpp"
#include "pullback/train/lora.hpp"
#include "train/lora/adaptation.hpp"

namespace pullback {
namespace {

constexpr std::string_view peft_prefix = "base_model.model.";
constexpr std::string_view peft_tensors = "adapter_model.safetensors";

}  // namespace

void save_lora(const Graph& graph, const std::filesystem::path& directory) try {
  NamedTensors tensors;
  nlohmann::json config = {{"peft_type", "LORA"}, {"bias", "none"}, {"lora_dropout", 0}};
  std::set<std::string> modules;
  for (const Adaptation& each : adaptations(graph)) {
    const std::string module = each.up.name().substr(0, each.up.name().size() - lora_up.size());
    const std::int64_t rank = each.down.dim(0).value();
    const double alpha = each.scale * static_cast<double>(rank);
    if (modules.empty()) {
      config.update({{"r", rank}, {"lora_alpha", alpha}});
      config["fan_in_fan_out"] = !each.weight.has_outputs_first;
    }
    modules.insert(module);
    if (config["r"] != rank) config["rank_pattern"][module] = rank;
    if (config["lora_alpha"] != alpha) config["alpha_pattern"][module] = alpha;
    for (const Var adapter : {each.down, each.up})
      tensors[std::string(peft_prefix) + adapter.name()] = adapter.value();
  }
  config["target_modules"] = modules;
  std::error_code ignored;  // Saving tells why a directory is missing.
  std::filesystem::create_directories(directory, ignored);
  save_tensors(tensors, directory / peft_tensors, {{"format", "pt"}});
  save_bytes(config.dump(2) + "\n", directory / "adapter_config.json");
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
