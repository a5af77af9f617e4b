// The gradient of a lookup is zero but for a few places. Adding it to an array as a whole would
// cost the array's size on each trip.
#pragma once

#include "graph/data.hpp"

namespace pullback {

/// For building a body: turns the sum of an array and such a term into updates of the array.
detail::Interceptor adding_sparse_terms_in_place();

}  // namespace pullback
