// The last line of a *_simd.cpp file whose loops form one table for float and one for double:
//
//   PULLBACK_EXPORT_LOOPS(pool_loops, PoolLoops, loops)
//
// defines `const PoolLoops<T>& pool_loops<T>()`, which gives `loops<T>` of the SIMD target in use.
// This header is read once for each target.
#include <hwy/highway.h>

#include <tuple>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#undef PULLBACK_DISPATCH_LOOPS
#if HWY_ONCE
#define PULLBACK_DISPATCH_LOOPS(function, Table)                           \
  HWY_EXPORT(function##_tables);                                           \
  template <class T>                                                       \
  const Table<T>& function() {                                             \
    return std::get<Table<T>>(*HWY_DYNAMIC_DISPATCH(function##_tables)()); \
  }                                                                        \
  template const Table<float>& function<float>();                          \
  template const Table<double>& function<double>();
#else
#define PULLBACK_DISPATCH_LOOPS(function, Table)
#endif

#undef PULLBACK_EXPORT_LOOPS
#define PULLBACK_EXPORT_LOOPS(function, Table, table)                                           \
  namespace pullback::kernels {                                                                 \
  namespace HWY_NAMESPACE {                                                                     \
  static const std::tuple<Table<float>, Table<double>>* function##_tables() {                   \
    static constexpr std::tuple<Table<float>, Table<double>> both{table<float>, table<double>}; \
    return &both;                                                                               \
  }                                                                                             \
  }                                                                                             \
  PULLBACK_DISPATCH_LOOPS(function, Table)                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)
