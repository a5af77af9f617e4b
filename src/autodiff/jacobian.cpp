// Whole derivative matrices: a jvp along each unit vector of x, or a vjp along each of y.
#include <algorithm>

#include "autodiff/batching/chunks.hpp"
#include "autodiff/batching/unit_vectors.hpp"
#include "graph/build.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {
namespace {

using NodeTest = bool (*)(const Node&);

// NOLINTNEXTLINE(misc-no-recursion): the limit on nesting bounds it.
bool any_with_bodies(const std::vector<Node>& nodes, NodeTest test) {
  for (const Node& node : nodes) {
    if (test(node)) return true;
    for (const Attr& attr : Access::data(node).attrs) {
      const auto* body = std::get_if<Subgraph>(&attr.value());
      if (body != nullptr && any_with_bodies((*body)->nodes(), test)) return true;
    }
  }
  return false;
}

bool is_loop(const Node& node) {
  return is_one_of(node, {op::scan, op::while_loop, op::while_loop_backward});
}

// A user's rule for one mode serves the other only if a run finds it linear.
bool checks_a_rule(const Node& node) {
  return node.is(op::check_finite) && node.has("reason") &&
         node.text("reason").find("not linear") != std::string::npos;
}

bool may_fail_forwards(const Node& node) {
  return checks_a_rule(node) || node.is(op::check_determined);
}

class JacobianBuilder {
 public:
  JacobianBuilder(Var y, Var x) : y_(y), x_(x), shape_(y.shape()) {
    shape_.insert(shape_.end(), x.shape().begin(), x.shape().end());
  }

  // A mode gives way to the other if it cannot be built, or if only it may fail a run.
  Var build() const {
    const Dim rows = element_count(y_.shape());
    const Dim columns = element_count(x_.shape());
    // Through a loop, a row costs about two columns, since it reads a tape.
    const Dim budget =
        any_with_bodies(ancestors({&y_, 1}, Access::id(x_)), is_loop) ? 2 * rows : rows;
    const bool forward_is_cheaper =
        is_less(columns, max(budget, 1)) == Truth::yes || (columns == 1 && rows != 1);
    const bool reverse_is_cheaper = rows == 1 || is_less(columns, budget) == Truth::no;
    const auto forward = [&] { return by_columns(); };
    const auto reverse = [&] { return by_rows(); };
    // The planner keeps one branch, once it knows the sizes.
    const auto either = [&] {
      return cond(
          from_dim(graph(), columns) < from_dim(graph(), budget),
          [&] { return Vars{by_columns()}; }, [&] { return Vars{by_rows()}; })[0];
    };
    Var matrix;
    if (!forward_is_cheaper && !reverse_is_cheaper) matrix = attempt(either, may_fail_forwards);
    if (forward_is_cheaper) matrix = attempt(forward, may_fail_forwards);
    if (!matrix.exists()) matrix = attempt(reverse, checks_a_rule);
    if (!matrix.exists()) matrix = attempt(forward, checks_a_rule);
    if (matrix.exists()) return matrix;
    Transaction transaction(graph());
    matrix = by_rows();
    transaction.commit();
    return matrix;
  }

 private:
  Graph& graph() const { return y_.graph(); }

  // None if the matrix cannot be built in this way, or only with such a node.
  Var attempt(const std::function<Var()>& way, NodeTest is_unwanted) const try {
    Transaction trial(graph());
    const auto floor = static_cast<std::uint32_t>(Access::data(graph()).variables.size());
    const Var matrix = way();
    if (any_with_bodies(ancestors({&matrix, 1}, floor), is_unwanted)) return {};
    trial.commit();
    return matrix;
  } catch (const LimitError&) {
    throw;
  } catch (const Error&) {
    return {};
  }

  // The derivatives along the unit vectors of a variable, stacked.
  Var along_each(Var space, const std::function<Vars(Var)>& derive) const {
    const Var positions = range(graph(), element_count(space.shape()));
    return batching::map_in_chunks({positions}, [&](const Vars& position) {
      return batching::along_unit_vector(space, position[0], derive);
    })[0];
  }

  Var by_rows() const {
    return reshape(along_each(y_, [&](Var seed) { return vjp({y_}, {x_}, {seed}); }), shape_);
  }

  Var by_columns() const {
    const Var columns = along_each(x_, [&](Var seed) { return jvp({y_}, {x_}, {seed}); });
    return reshape(move_axes(columns, 0, -1), shape_);
  }

  Var y_, x_;
  Shape shape_;
};

}  // namespace

Var jacobian(Var y, Var x) {
  require_member(y.graph(), x);
  return JacobianBuilder(y, x).build();
}

Var hessian(Var y, Var x) {
  Transaction transaction(y.graph());
  const Var result = jacobian(grad(y, x), x);
  transaction.commit();
  return result;
}

}  // namespace pullback
