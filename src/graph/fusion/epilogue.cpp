// gemm or grouped_gemm, then elementwise: an expression such as silu(product + bias), product + x
// or silu(first half) * second half becomes the product's epilogue.
#include <hotplan/ops/gemm.h>
#include <hotplan/ops/grouped_gemm.h>

#include "common/token_functions.hpp"
#include "graph/fusion/fusions.hpp"
#include "graph/fusion/syntax_tree.hpp"

namespace hotplan::impl {
namespace {

using tokens::activation_of;

/// Each match returns the product with the node's operations added, if it can take them.
class EpilogueMatcher {
 public:
  using Tree = SyntaxTree::Node;

  EpilogueMatcher(const Rewriter& rewriter, const GraphOp& product, int out)
      : rewriter_(rewriter),
        product_(product),
        result_(rewriter.geometry(product.tensors[HOTPLAN_GEMM_OUT])),
        out_(rewriter.geometry(out)) {}

  std::optional<GraphOp> match(const Tree& node) const {
    if (node.token != HOTPLAN_TOKEN_MULTIPLY)
      return out_.sizes == result_.sizes ? match_whole(node) : std::nullopt;
    const std::optional<GraphOp> gated = match_gate(*node.left, *node.right);
    return gated ? gated : match_gate(*node.right, *node.left);
  }

 private:
  static bool is_linear(const GraphOp& op) {
    return op.options[HOTPLAN_GEMM_ACTIVATION] == HOTPLAN_ACTIVATION_NONE &&
           op.options[HOTPLAN_GEMM_GATED] == 0;
  }
  bool is(const Tree& node, const Geometry& wanted) const {
    return node.tensor != kNoSlot && rewriter_.geometry(node.tensor) == wanted;
  }

  std::optional<GraphOp> match_whole(const Tree& node) const {
    if (is(node, result_)) return product_;
    if (node.token == HOTPLAN_TOKEN_ADD) {
      const std::optional<GraphOp> sum = match_sum(*node.left, *node.right);
      return sum ? sum : match_sum(*node.right, *node.left);
    }
    if (activation_of(node.token) == HOTPLAN_ACTIVATION_NONE) return std::nullopt;
    std::optional<GraphOp> op = match_whole(*node.left);
    if (!op || !is_linear(*op)) return std::nullopt;
    op->options[HOTPLAN_GEMM_ACTIVATION] = activation_of(node.token);
    return op;
  }

  std::optional<GraphOp> match_sum(const Tree& inner, const Tree& addend) const {
    if (addend.tensor == kNoSlot || rewriter_.tensor(addend.tensor).base == result_.base)
      return std::nullopt;
    std::optional<GraphOp> op = match_whole(inner);
    if (!op || !is_linear(*op)) return std::nullopt;
    const std::vector<Polynomial> sizes = rewriter_.geometry(addend.tensor).sizes;
    if (sizes == std::vector{result_.sizes.back()} && !op->has(HOTPLAN_GEMM_BIAS)) {
      op->tensors[HOTPLAN_GEMM_BIAS] = addend.tensor;
      // The rows of no group stay 0, whatever the bias.
      return op->id() == HOTPLAN_OP_GEMM ? op : std::nullopt;
    }
    if (op->id() != HOTPLAN_OP_GEMM || op->has(HOTPLAN_GEMM_C) ||
        op->scalars[HOTPLAN_GEMM_BETA].named != kNoSlot)
      return std::nullopt;
    op->tensors[HOTPLAN_GEMM_C] = addend.tensor;
    op->scalars[HOTPLAN_GEMM_BETA] = {.literal = 1};
    return op;
  }

  std::optional<GraphOp> match_gate(const Tree& gate, const Tree& up) const {
    if (!is_linear(product_) || out_.sizes.size() != result_.sizes.size()) return std::nullopt;
    Geometry first = result_;
    first.sizes.back() = out_.sizes.back();
    if (first.sizes != out_.sizes || out_.sizes.back() * Polynomial(2) != result_.sizes.back())
      return std::nullopt;
    Geometry second = first;
    second.offset = first.offset + (first.sizes.back() * first.strides.back());
    const int activation = activation_of(gate.token);
    if (!is(activation == HOTPLAN_ACTIVATION_NONE ? gate : *gate.left, first) || !is(up, second))
      return std::nullopt;
    GraphOp op = product_;
    op.options[HOTPLAN_GEMM_ACTIVATION] = activation;
    op.options[HOTPLAN_GEMM_GATED] = 1;
    return op;
  }

  const Rewriter& rewriter_;
  const GraphOp& product_;
  Geometry result_;
  Geometry out_;
};

}  // namespace

bool fuse_epilogue(Rewriter& rewriter, int place) {
  const GraphOp& product = *rewriter.op(place);
  if (product.id() != HOTPLAN_OP_GEMM && product.id() != HOTPLAN_OP_GROUPED_GEMM) return false;
  const int result = product.tensors[HOTPLAN_GEMM_OUT];
  const int next = rewriter.next_user(place, result);
  const GraphOp* const user = rewriter.op(next, HOTPLAN_OP_ELEMENTWISE);
  if (user == nullptr || rewriter.tensor(result).sizes.size() < 2) return false;
  const int out = user->tensors[HOTPLAN_ELEMENTWISE_OUT];
  if (rewriter.tensor(out).dtype != rewriter.tensor(result).dtype ||
      !(rewriter.same(out, result) || rewriter.last_read_at(next, result))) {
    return false;
  }
  std::optional<GraphOp> fused =
      EpilogueMatcher(rewriter, product, out).match(SyntaxTree(*user).root());
  if (!fused) return false;
  fused->tensors[HOTPLAN_GEMM_OUT] = out;
  // The parts allow out to be a's or b's memory. In place, they would add the result if c were
  // that.
  Guard guard{.output = out, .apart = {fused->tensors[HOTPLAN_GEMM_C]}};
  if (!rewriter.same(out, result))
    guard.apart = {fused->tensors[HOTPLAN_GEMM_A], fused->tensors[HOTPLAN_GEMM_B],
                   product.tensors[HOTPLAN_GEMM_BIAS]};
  return rewriter.fuse({place, next}, *fused, guard);
}

}  // namespace hotplan::impl
