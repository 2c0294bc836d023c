#include <hotplan/attention.hpp>
#include <hotplan/batch_norm.hpp>
#include <hotplan/contract.hpp>
#include <hotplan/copy.hpp>
#include <hotplan/gemm.hpp>
#include <hotplan/norm.hpp>

#include "bindings.hpp"
#include "sizes.hpp"

namespace hotplan::python {
namespace {

using nb::handle;

template <class Enum>
Enum word_or_none(const Argument& argument, std::initializer_list<std::string_view> words) {
  return argument.given() ? static_cast<Enum>(argument.choice(words)) : Enum::none;
}

nb::object run_gemm(BoundContext& self, handle a, handle b, handle c, handle bias,
                    handle activation, handle alpha, handle beta, handle out,
                    const nb::kwargs& options) {
  Call call("gemm", self.place, options, "a", a);
  GemmArgs args{
      .a = call.first(),
      .b = call.tensor("b", b),
      .c = call.optional("c", c),
      .bias = call.optional("bias", bias),
      .alpha = call.argument("alpha", alpha).number(),
      .beta = call.argument("beta", beta).number(),
      .activation = word_or_none<Activation>(call.argument("activation", activation),
                                             {"none", "relu", "gelu_tanh", "gelu", "silu"})};
  args.out = call.result(out, Sizes::of_product(args.a, args.b).view());
  return call.run<gemm>(self.context, args);
}

nb::object run_contract(BoundContext& self, handle spec, handle a, handle b, handle c, handle alpha,
                        handle beta, handle out, const nb::kwargs& options) {
  Call call("contract", self.place, options, "a", a);
  ContractArgs args{.spec = call.argument("spec", spec).text(),
                    .a = call.first(),
                    .b = call.tensor("b", b),
                    .c = call.optional("c", c),
                    .alpha = call.argument("alpha", alpha).number(),
                    .beta = call.argument("beta", beta).number()};
  args.out = call.result(out, contract_sizes(args.spec, args.a, args.b));
  return call.run<contract>(self.context, args);
}

nb::object run_copy(BoundContext& self, handle x, handle alpha, handle out,
                    const nb::kwargs& options) {
  Call call("copy", self.place, options, "x", x);
  CopyArgs args{.x = call.first(), .alpha = call.argument("alpha", alpha).number()};
  args.out = call.result(out, args.x.sizes());
  return call.run<copy>(self.context, args);
}

nb::object run_attention(BoundContext& self, handle q, handle k, handle v, handle scale,
                         handle causal, handle window, handle mask, handle kv_lengths, handle out,
                         const nb::kwargs& options) {
  Call call("attention", self.place, options, "q", q);
  AttentionArgs args{.q = call.first(),
                     .k = call.tensor("k", k),
                     .v = call.tensor("v", v),
                     .mask = call.optional("mask", mask),
                     .kv_lengths = call.optional("kv_lengths", kv_lengths),
                     .causal = word_or_none<Causal>(call.argument("causal", causal),
                                                    {"none", "top_left", "bottom_right"})};
  if (!scale.is_none()) args.scale = call.argument("scale", scale).number();
  if (!window.is_none()) args.window = call.argument("window", window).integer(1);
  args.out = call.result(out, Sizes::with_columns_of(args.q, args.v).view());
  return call.run<attention>(self.context, args);
}

template <class Args>
Args norm_args(Call& call, handle weight, handle epsilon, handle residual, handle sum_out,
               handle out) {
  Args args{.x = call.first(),
            .weight = call.optional("weight", weight),
            .residual = call.optional("residual", residual),
            .sum_out = call.optional("sum_out", sum_out),
            .epsilon = call.argument("epsilon", epsilon).number()};
  args.out = call.result(out, args.x.sizes());
  return args;
}

nb::object run_layer_norm(BoundContext& self, handle x, handle weight, handle bias, handle epsilon,
                          handle residual, handle sum_out, handle out, const nb::kwargs& options) {
  Call call("layer_norm", self.place, options, "x", x);
  auto args = norm_args<LayerNormArgs>(call, weight, epsilon, residual, sum_out, out);
  args.bias = call.optional("bias", bias);
  return call.run<layer_norm>(self.context, args);
}

nb::object run_rms_norm(BoundContext& self, handle x, handle weight, handle epsilon,
                        handle residual, handle sum_out, handle out, const nb::kwargs& options) {
  Call call("rms_norm", self.place, options, "x", x);
  return call.run<rms_norm>(self.context,
                            norm_args<RmsNormArgs>(call, weight, epsilon, residual, sum_out, out));
}

nb::object run_batch_norm(BoundContext& self, handle x, handle running_mean, handle running_var,
                          handle weight, handle bias, handle training, handle momentum,
                          handle epsilon, handle out, const nb::kwargs& options) {
  Call call("batch_norm", self.place, options, "x", x);
  BatchNormArgs args{.x = call.first(),
                     .running_mean = call.tensor("running_mean", running_mean),
                     .running_var = call.tensor("running_var", running_var),
                     .weight = call.optional("weight", weight),
                     .bias = call.optional("bias", bias),
                     .training = call.argument("training", training).boolean(),
                     .momentum = call.argument("momentum", momentum).number(),
                     .epsilon = call.argument("epsilon", epsilon).number()};
  args.out = call.result(out, args.x.sizes());
  return call.run<batch_norm>(self.context, args);
}

}  // namespace

void bind_ops(ContextClass& context) {
  const auto optional = [](const char* name) { return nb::arg(name) = nb::none(); };
  const auto number = [](const char* name, double value) { return parameter(name) = value; };
  const nb::kw_only keywords;
  const nb::arg options("options");
  context
      .def("gemm", run_gemm, parameter("a"), parameter("b"), keywords, optional("c"),
           optional("bias"), optional("activation"), number("alpha", 1), number("beta", 0),
           optional("out"), options, "activation(alpha * a @ b + beta * c + bias)")
      .def("contract", run_contract, parameter("spec"), parameter("a"), parameter("b"), keywords,
           optional("c"), number("alpha", 1), number("beta", 0), optional("out"), options,
           "alpha * einsum(spec, a, b) + beta * c")
      .def("copy", run_copy, parameter("x"), keywords, number("alpha", 1), optional("out"), options,
           "alpha * x, into any layout and floating-point type")
      .def("attention", run_attention, parameter("q"), parameter("k"), parameter("v"), keywords,
           optional("scale"), optional("causal"), optional("window"), optional("mask"),
           optional("kv_lengths"), optional("out"), options,
           "softmax(scale * q k^T + mask) v, over [batch, heads, length, dim]")
      .def("layer_norm", run_layer_norm, parameter("x"), optional("weight"), optional("bias"),
           keywords, number("epsilon", 1e-5), optional("residual"), optional("sum_out"),
           optional("out"), options, "Layer norm of x + residual, over the last dimension")
      .def("rms_norm", run_rms_norm, parameter("x"), optional("weight"), keywords,
           number("epsilon", 1e-5), optional("residual"), optional("sum_out"), optional("out"),
           options, "RMS norm of x + residual, over the last dimension")
      .def("batch_norm", run_batch_norm, parameter("x"), parameter("running_mean"),
           parameter("running_var"), optional("weight"), optional("bias"), keywords,
           parameter("training") = false, number("momentum", 0.1), number("epsilon", 1e-5),
           optional("out"), options, "Batch norm, with the channels in dimension 1");
}

}  // namespace hotplan::python
