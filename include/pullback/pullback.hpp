// All of Pullback.
#pragma once

#include "pullback/autodiff.hpp"
#include "pullback/gradcheck.hpp"
#include "pullback/graph.hpp"
#include "pullback/interpreter.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/conv.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/loss.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/nn.hpp"
#include "pullback/ops/random.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/ops/shape.hpp"
#include "pullback/transform.hpp"
