// Leaves every optional argument out. Only compiled, as a user's sanitized build would.
#include <hotplan/hotplan.hpp>

void call_with_defaults(hotplan::Context& context, const hotplan::Tensor& x,
                        const hotplan::Graph& graph) {
  hotplan::gemm(context, {.a = x, .b = x, .out = x});
  hotplan::contract(context, {.spec = "ab,bc->ac", .a = x, .b = x, .out = x});
  hotplan::copy(context, {.x = x, .out = x});
  hotplan::attention(context, {.q = x, .k = x, .v = x, .out = x});
  hotplan::layer_norm(context, {.x = x, .out = x});
  hotplan::rms_norm(context, {.x = x, .out = x});
  hotplan::batch_norm(context, {.x = x, .out = x});
  const hotplan::Prepared prepared = context.prepare("gemm m=1 n=1 k=1");
  const hotplan::Program program = context.compile(graph);
}
