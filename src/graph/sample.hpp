// The calls by which the tests try each op: Sample and Sampler.
#pragma once

#include "pullback/op_def.hpp"
