#include "kernels/scalar/peephole.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace pullback::kernels::scalar {
namespace {

bool is_floating_lane(Lane lane) { return lane == Lane::f32 || lane == Lane::f64; }

bool is_joinable(const Statement& statement) {
  const Variant& variant = statement.variant;
  return variant.code <= Opcode::mul && variant.then == Opcode::move &&
         is_floating_lane(variant.lane);
}

// Floating-point registers are aligned to at least this, which makes tables by register shorter.
constexpr std::size_t float_alignment = 4;

}  // namespace

void compute_in_targets(std::span<Statement> block, std::vector<Move>& moves,
                        const Exposed& exposed) {
  std::unordered_map<Register, std::size_t> defined, last_read;
  for (std::size_t i = 0; i < block.size(); ++i) {
    for (const Register operand : {block[i].a, block[i].b, block[i].c}) last_read[operand] = i;
    if (defines_register(block[i].variant.code)) defined[block[i].d] = i;
  }
  for (const Move& move : moves) last_read[move.from] = block.size();

  std::unordered_map<Register, Register> renamed;
  std::vector<Move> left;
  for (const Move& move : moves) {
    const auto definition = defined.find(move.from);
    const bool is_free = definition != defined.end() && last_read[move.to] <= definition->second &&
                         !exposed[move.to] && !exposed[move.from];
    if (!is_free || !renamed.emplace(move.from, move.to).second) left.push_back(move);
  }
  const auto rename = [&](Register& each) {
    if (const auto found = renamed.find(each); found != renamed.end()) each = found->second;
  };
  for (Statement& statement : block) {
    for (Register* each : {&statement.d, &statement.a, &statement.b, &statement.c}) rename(*each);
  }
  for (Move& move : left) rename(move.from);
  moves = std::move(left);
}

void join_arithmetic(std::span<Statement> statements, const Exposed& exposed) {
  const std::size_t words = exposed.size() / float_alignment + 1;
  std::vector<std::uint32_t> reads(words);
  for (const Statement& statement : statements) {
    for (const Register operand : {statement.a, statement.b, statement.c}) {
      if (operand != no_register) ++reads[operand / float_alignment];
    }
  }
  // One past the position of the last statement that set each register.
  std::vector<std::size_t> set_before(words);
  std::size_t block = 0;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    Statement& second = statements[i];
    if (second.starts_block) block = i;
    const auto absorb = [&](Register value, Register other, Opcode then) {
      const std::size_t after = set_before[value / float_alignment];
      if (after <= block || reads[value / float_alignment] != 1 || exposed[value]) return false;
      Statement& first = statements[after - 1];
      if (!is_joinable(first) || first.variant.lane != second.variant.lane ||
          set_before[first.a / float_alignment] >= after ||
          set_before[first.b / float_alignment] >= after)
        return false;
      second.variant = {first.variant.code, first.variant.lane, then};
      second.a = first.a;
      second.b = first.b;
      second.c = other;
      first.is_absorbed = true;
      return true;
    };
    if (is_joinable(second)) {
      const Opcode code = second.variant.code;
      if (!absorb(second.b, second.a, code == Opcode::sub ? Opcode::sub_from : code))
        absorb(second.a, second.b, code);
    }
    if (defines_register(second.variant.code)) set_before[second.d / float_alignment] = i + 1;
  }
}

void pair_sines(std::span<Statement> statements, const Exposed& exposed) {
  for (auto first = statements.begin(); first != statements.end(); ++first) {
    const bool is_sine = first->variant.code == Opcode::sin;
    if (first->is_absorbed || (!is_sine && first->variant.code != Opcode::cos)) continue;
    const auto second = std::find_if(first + 1, statements.end(), [&](const Statement& each) {
      return each.starts_block || each.d == first->a ||
             (each.variant.code == (is_sine ? Opcode::cos : Opcode::sin) && each.a == first->a);
    });
    if (second == statements.end() || second->starts_block || second->is_absorbed ||
        second->d == first->a || first->d == first->a)
      continue;
    // Its register may still hold the last trip's value.
    const auto touches = [target = second->d](const Statement& each) {
      return each.a == target || each.b == target || each.c == target || each.d == target;
    };
    if (exposed[second->d] || std::any_of(first, second, touches)) continue;
    first->variant.code = Opcode::sin_cos;
    first->immediate = is_sine ? second->d : std::exchange(first->d, second->d);
    second->is_absorbed = true;
  }
}

void forward_recent_results(std::span<Statement> statements) {
  Register held = no_register;
  Lane held_lane = Lane::f64;
  for (Statement& statement : statements) {
    if (statement.starts_block) held = no_register;
    if (statement.is_absorbed) continue;
    Variant& variant = statement.variant;
    if (held != no_register && variant.lane == held_lane && variant.code < Opcode::select)
      variant.recent = statement.a == held   ? 1
                       : statement.b == held ? 2
                       : statement.c == held ? 3
                                             : 0;
    const bool is_comparison = variant.code >= Opcode::less && variant.code <= Opcode::not_equal;
    if (!defines_register(variant.code) || statement.d == held) held = no_register;
    if (defines_register(variant.code) && is_floating_lane(variant.lane) && !is_comparison) {
      held = statement.d;
      held_lane = variant.lane;
    }
  }
}

}  // namespace pullback::kernels::scalar
