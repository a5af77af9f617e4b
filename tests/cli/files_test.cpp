// Sizes and files as people give them to the command.
#include "cli/workspace.hpp"

namespace files_test {

using namespace pullback;

TEST_CASE_METHOD(Workspace, "a memory limit is read as people type sizes") {
  const std::string call = "bench line.json --dim batch=100000000000000 --limit ";
  const std::pair<std::string, std::string> sizes[] = {
      {"2G", "2147483648"},    {"1.5G", "1610612736"}, {"2GiB", "2147483648"},
      {"2Gi", "2147483648"},   {"2GB", "2000000000"},  {"2 GB", "2000000000"},
      {"512m", "536870912"},   {".5 mib", "524288"},   {"1.1gb", "1100000000"},
      {"1T", "1099511627776"}, {"1e9", "1000000000"},  {"70000 B", "70000"}};
  for (const auto& [text, bytes] : sizes)
    CHECK_THAT(failure(call + "'memory=" + text + "'"), mentions("memory = " + bytes + "."));
  for (const std::string text :
       {"1.5", "1,5G", "G", "2GG", "-1G", "0.0001K", "nanG", "infG", "9e9T"})
    CHECK_THAT(wrong_call(call + "memory=" + text), mentions("such as 512M, 1.5G"));
}

TEST_CASE_METHOD(Workspace, "the command takes an absolute weights path, and sharded data") {
  pullback("convert line.json m.json --weights '" + path("w.safetensors").string() + "'");
  CHECK_THAT(read("m.json"), mentions(R"("weights": "w.safetensors")"));
  save_tensors({{"x", load_tensor(path("x.npy"))}}, path("1.safetensors"));
  write("d.safetensors.index.json", R"({"weight_map": {"x": "1.safetensors"}})");
  pullback("run m.json -i d.safetensors.index.json -o out.npy");
  CHECK(load_tensor(path("out.npy")) == Tensor::from<float>({4, 1}, {0.5, 1.5, 2.5, 3.5}));
}

}  // namespace files_test
