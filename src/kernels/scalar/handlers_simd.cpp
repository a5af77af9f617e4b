#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/scalar/instruction.hpp"
#include "pullback/limits.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scalar/handlers_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/lanes.hpp"
#include "kernels/simd/math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using namespace scalar;
using enum Opcode;
using Next = const Instruction*;

template <class T>
HWY_INLINE T read(const std::byte* place) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): registers hold pointers too.
  std::memcpy(static_cast<void*>(&value), place, sizeof value);
  return value;
}

template <class T>
HWY_INLINE void write(std::byte* place, T value) {
  std::memcpy(place, &value, sizeof value);
}

HWY_INLINE Next proceed(Next at, std::byte* frame, double wide = 0, float narrow = 0) {
  return at[1].run(at + 1, frame, wide, narrow);
}

template <class T, bool is_recent>
HWY_INLINE T operand(const std::byte* place, double wide, float narrow) {
  if constexpr (is_recent && std::is_same_v<T, double>) return wide;
  if constexpr (is_recent && std::is_same_v<T, float>) return narrow;
  return read<T>(place);
}

template <class T>
HWY_INLINE Next yield_result(T result, Next at, std::byte* frame, double wide, float narrow) {
  write(frame + at->d, result);
  if constexpr (std::is_same_v<T, double>) wide = result;
  if constexpr (std::is_same_v<T, float>) narrow = result;
  return proceed(at, frame, wide, narrow);
}

template <Opcode code, class T>
HWY_INLINE auto of_two(T a, T b) {
  // Unsigned arithmetic wraps.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  [[maybe_unused]] const auto x = static_cast<Wrapping>(a), y = static_cast<Wrapping>(b);
  if constexpr (code == add) return static_cast<T>(x + y);
  if constexpr (code == sub) return static_cast<T>(x - y);
  if constexpr (code == mul) return static_cast<T>(x * y);
  if constexpr (code == sub_from) return static_cast<T>(y - x);
  if constexpr (code == div) return a / b;
  if constexpr (code == maximum) return a >= b || std::isnan(a) ? a : b;
  if constexpr (code == minimum) return a <= b || std::isnan(a) ? a : b;
  if constexpr (code == bit_and) return static_cast<T>(x & y);
  if constexpr (code == bit_or) return static_cast<T>(x | y);
  if constexpr (code == bit_xor) return static_cast<T>(x ^ y);
  if constexpr (code == less) return a < b;
  if constexpr (code == less_equal) return a <= b;
  if constexpr (code == equal) return a == b;
  if constexpr (code == not_equal) return a != b;
}

template <Opcode code, class T>
HWY_INLINE T of_one(T a) {
  const OneLane<T> d;
  [[maybe_unused]] const auto x = hn::Set(d, a);
  if constexpr (code == neg) return -a;
  if constexpr (code == abs) return std::abs(a);
  if constexpr (code == sqrt) return hn::GetLane(hn::Sqrt(x));
  if constexpr (code == exp) return hn::GetLane(math::exp(d, x));
  if constexpr (code == log) return hn::GetLane(math::log(d, x));
  if constexpr (code == tanh) return hn::GetLane(math::tanh(d, x));
  if constexpr (code == sigmoid) return hn::GetLane(math::sigmoid(d, x));
  if constexpr (code == sin) return hn::GetLane(math::sin(d, x));
  if constexpr (code == cos) return hn::GetLane(math::cos(d, x));
}

template <Opcode code, Opcode then, class T, int recent>
Next compute(Next at, std::byte* frame, double wide, float narrow) {
  const T a = operand < T, recent == 1 > (frame + at->a, wide, narrow);
  if constexpr (code == move) {
    return yield_result(a, at, frame, wide, narrow);
  } else if constexpr (code == sin_cos) {
    const T sine = of_one<sin>(a);
    write(frame + at->c, of_one<cos>(a));
    return yield_result(sine, at, frame, 0, 0);
  } else if constexpr (code > move && code <= cos) {
    return yield_result(of_one<code>(a), at, frame, 0, 0);
  } else if constexpr (code < move && then == move) {
    const T b = operand < T, recent == 2 > (frame + at->b, wide, narrow);
    return yield_result(of_two<code>(a, b), at, frame, wide, narrow);
  } else {
    const T b = operand < T, recent == 2 > (frame + at->b, wide, narrow);
    const T c = operand < T, recent == 3 > (frame + at->c, wide, narrow);
    if constexpr (code != multiply_add) {
      return yield_result(of_two<then>(of_two<code>(a, b), c), at, frame, wide, narrow);
    } else if constexpr (std::is_integral_v<T>) {
      return yield_result(of_two<add>(of_two<mul>(a, b), c), at, frame, wide, narrow);
    } else {
      const OneLane<T> d;
      const T result = hn::GetLane(hn::MulAdd(hn::Set(d, a), hn::Set(d, b), hn::Set(d, c)));
      return yield_result(result, at, frame, wide, narrow);
    }
  }
}

template <Opcode code, class T>
Next transfer(Next at, std::byte* frame, double wide, float narrow) {
  if constexpr (code == select) {
    const Register chosen = read<bool>(frame + at->a) ? at->b : at->c;
    return yield_result(read<T>(frame + chosen), at, frame, wide, narrow);
  } else if constexpr (code == load) {
    return yield_result(read<T>(read<std::byte*>(frame + at->a) + at->c), at, frame, wide, narrow);
  } else if constexpr (code == store) {
    write(read<std::byte*>(frame + at->a) + at->d, read<T>(frame + at->b));
    return proceed(at, frame, wide, narrow);
  } else {
    const Register count = at->c;
    const T value = read<T>(frame + at->a);
    std::byte* const target = frame + at->d;
    constexpr Register lanes = lanes_of<AllLanes<T>>;
    Register i = 0;
    for (; i + lanes <= count; i += lanes)
      hn::StoreU(hn::Set(AllLanes<T>(), value), AllLanes<T>(), reinterpret_cast<T*>(target) + i);
    for (; i < count; ++i) write(target + i * sizeof(T), value);
    return proceed(at, frame);
  }
}

HWY_INLINE Next jump_if(bool condition, Next at, std::byte* frame) {
  return condition ? at + static_cast<std::int32_t>(at->d) : proceed(at, frame);
}

template <Opcode code>
Next steer(Next at, std::byte* frame, double wide, float narrow) {
  using Integer = std::int64_t;
  if constexpr (code == index) {
    const auto check = read<IndexCheck>(frame + at->b);
    const auto given = read<Integer>(frame + at->a);
    const Integer place = given < 0 ? given + check.wrap : given;
    if (place >= 0 && place < check.count) return yield_result(place, at, frame, wide, narrow);
    (*check.refuse)(frame);
  } else if constexpr (code == copy) {
    std::memcpy(read<void*>(frame + at->a), read<void*>(frame + at->b),
                read<std::uint64_t>(frame + at->c));
  } else if constexpr (code == swap) {
    const auto first = read<Integer>(frame + at->a);
    write(frame + at->a, read<Integer>(frame + at->b));
    write(frame + at->b, first);
  } else if constexpr (code == call_loop) {
    const auto call = read<LoopCall>(frame + at->a);
    call.loop(reinterpret_cast<const void* const*>(frame + at->a + sizeof call), frame + at->d,
              call.count);
  } else if constexpr (code == invoke) {
    (*read<const Action*>(frame + at->a))(frame);
  } else if constexpr (code == jump || code == jump_unless) {
    return jump_if(code == jump || !read<bool>(frame + at->a), at, frame);
  } else if constexpr (code == stop) {
    return nullptr;
  } else {
    const Integer a = read<Integer>(frame + at->a) + (code == count_up) - (code == count_down);
    if constexpr (code != jump_unless_less) write(frame + at->a, a);
    return jump_if((a < read<Integer>(frame + at->b)) == (code == count_up), at, frame);
  }
  return proceed(at, frame);
}

// `choose` for the value, which is below `count`, as a constant.
template <int count, class Value, class Choose>
Handler with_constant(Value value, const Choose& choose) {
  return [&]<int... each>(std::integer_sequence<int, each...>) {
    Handler found = nullptr;
    ((found = static_cast<int>(value) == each
                  ? choose.template operator()<static_cast<Value>(each)>()
                  : found),
     ...);
    return found;
  }(std::make_integer_sequence<int, count>());
}

template <Opcode code, Opcode then, class T>
Handler computation(int recent) {
  constexpr int operands = then != move || code == multiply_add ? 3 : code < move ? 2 : 1;
  return with_constant<std::is_integral_v<T> ? 1 : operands + 1>(
      recent, []<int position>() -> Handler { return compute<code, then, T, position>; });
}

template <Opcode code, class T>
Handler typed_handler(const Variant& variant) {
  constexpr bool is_floating = std::is_floating_point_v<T>;
  constexpr bool is_bitwise = code >= bit_and && code <= bit_xor;
  constexpr bool needs_floating = code == div || (code > move && code <= sin_cos);
  if constexpr (code >= select) {
    return transfer<code, T>;
  } else if constexpr (code == sub_from || (is_floating ? is_bitwise : needs_floating)) {
    return nullptr;
  } else {
    if constexpr (is_floating && code <= mul) {
      if (variant.then != move) {
        return with_constant<4>(variant.then, [&]<Opcode then>() {
          return computation<code, then, T>(variant.recent);
        });
      }
    }
    return computation<code, move, T>(variant.recent);
  }
}

Handler find_handler(const Variant& variant) {
  return with_constant<static_cast<int>(stop) + 1>(variant.code, [&]<Opcode code>() -> Handler {
    if constexpr (code == index || code >= copy) {
      return steer<code>;
    } else {
      switch (variant.lane) {
        case Lane::f32: return typed_handler<code, float>(variant);
        case Lane::f64: return typed_handler<code, double>(variant);
        case Lane::i32: return typed_handler<code, std::int32_t>(variant);
        case Lane::i64: return typed_handler<code, std::int64_t>(variant);
        case Lane::u8: return typed_handler<code, std::uint8_t>(variant);
        case Lane::u16: break;
      }
      if constexpr (code == move || code >= select)
        return typed_handler<code, std::uint16_t>(variant);
      return nullptr;
    }
  });
}

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pullback::kernels {

HWY_EXPORT(find_handler);

scalar::Handler scalar::handler_of(const Variant& variant) {
  return HWY_DYNAMIC_DISPATCH(find_handler)(variant);
}

void scalar::run_instructions(const Instruction* first, std::byte* frame) {
  constexpr unsigned jumps_per_check = 1024;
  for (unsigned jumps = 1; first != nullptr; ++jumps) {
    first = first->run(first, frame, 0, 0);
    if (jumps % jumps_per_check == 0) TimeLimit::check();
  }
}

}  // namespace pullback::kernels
#endif
