// Work whose shapes change from run to run. changing_shapes_engine.py has the same for the peer.
#pragma once

#include <pullback/pullback.hpp>

namespace pullback::bench {

/// Runs an encoder on 200 texts of mixed lengths, and gives one number of each result.
std::vector<double> serve_requests(Interpreter& interpreter, const Graph& encoder);

/// The 48 likeliest tokens, one by one, after a prompt of 32.
std::vector<double> decode(Interpreter& interpreter, const Graph& decoder);

}  // namespace pullback::bench
