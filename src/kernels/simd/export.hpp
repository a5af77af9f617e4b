// The last line of a *_simd.cpp file, which offers its constant table of loops for the SIMD target
// in use. This header is read once for each target.
//
//   PULLBACK_EXPORT_LOOPS(pool_loops, PoolLoops, loops)
//
// defines `const PoolLoops<T>& pool_loops<T>()`, which gives `loops<T>` for float and double.
//
//   PULLBACK_EXPORT(const Loops& group_loops(int size), tables, [size - 1])
//
// defines any other function, which gives the table or the entry that the last argument picks.
#include <hwy/highway.h>

#include <tuple>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations.
#undef PULLBACK_ONCE
#if HWY_ONCE
#define PULLBACK_ONCE(...) __VA_ARGS__
#else
#define PULLBACK_ONCE(...)
#endif

#undef PULLBACK_EXPORT
#define PULLBACK_EXPORT(declaration, table, ...)                                        \
  namespace pullback::kernels {                                                         \
  namespace HWY_NAMESPACE {                                                             \
  static auto* exported() { return &table; }                                            \
  }                                                                                     \
  PULLBACK_ONCE(HWY_EXPORT(exported);                                                   \
                declaration { return (*HWY_DYNAMIC_DISPATCH(exported)())__VA_ARGS__; }) \
  }

#undef PULLBACK_EXPORT_LOOPS
#define PULLBACK_EXPORT_LOOPS(function, Table, table)                                         \
  namespace pullback::kernels::HWY_NAMESPACE {                                                \
  static constexpr std::tuple<Table<float>, Table<double>> both{table<float>, table<double>}; \
  }                                                                                           \
  PULLBACK_EXPORT(static const auto& both_in_use(), both)                                     \
  PULLBACK_ONCE(namespace pullback::kernels {                                                 \
    template <class T>                                                                        \
    const Table<T>& function() {                                                              \
      return std::get<Table<T>>(both_in_use());                                               \
    }                                                                                         \
    template const Table<float>& function<float>();                                           \
    template const Table<double>& function<double>();                                         \
  })
// NOLINTEND(bugprone-macro-parentheses)
