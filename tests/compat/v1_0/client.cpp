// A program written against release 1.0. It calls every op and every public class, and checks what
// they return. It is built from that release's headers and from today's.
#include <hotplan/hotplan.hpp>
#include <hotplan/plugin.hpp>

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace {

using namespace hotplan;

int failures = 0;

void expect(bool holds, const char* condition, int line) {
  if (holds) return;
  std::printf("client.cpp:%d: failed: %s\n", line, condition);
  ++failures;
}
#define EXPECT(...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

template <class Body>
bool throws(ErrorCode code, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.code() == code && *error.what() != '\0';
  }
  return false;
}

/// Four results, which are NaN before each call.
class Output {
 public:
  float* data() { return values_.data(); }
  Tensor tensor(Extents sizes = {2, 2}) { return {data(), sizes}; }
  bool is(const std::array<double, 4>& wanted) {
    const bool near = std::ranges::equal(values_, wanted,
                                         [](double x, double y) { return std::abs(x - y) < 1e-4; });
    values_.fill(NAN);
    return near;
  }

 private:
  std::array<float, 4> values_{NAN, NAN, NAN, NAN};
};

constexpr std::array<float, 6> kA{1, 2, 3, 4, 5, 6};
constexpr std::array<float, 6> kB{1, -1, 0, 2, -2, 1};
constexpr std::array<double, 4> kProduct{-5, 6, -8, 12};
constexpr std::array<float, 2> kWeight{2, 3};
constexpr std::array<float, 2> kBias{20, -20};
Tensor a() { return {kA.data(), {2, 3}}; }
Tensor b() { return {kB.data(), {3, 2}}; }
Tensor square() { return {kA.data(), {2, 2}}; }
Tensor weight() { return {kWeight.data(), {2}}; }
Tensor bias() { return {kBias.data(), {2}}; }

void tensors() {
  const Tensor x = a();
  EXPECT(x && !Tensor() && x.data() == kA.data() && !x.writable() && x.rank() == 2);
  EXPECT(x.dtype() == dtype_of<float> && element_size(DType::bf16) == 2 && kMaxRank == 12);
  EXPECT(std::string(to_string(DType::boolean)) == "bool");
  EXPECT(x.size(-1) == 3 && x.stride(0) == 3 && x.sizes()[0] == 2 && x.strides()[1] == 1);
  EXPECT(x.transposed().stride(1) == 3 && x.permuted({1, 0}).size(0) == 3);
  EXPECT(x.sliced(1, 1, 2).data() == &kA[1]);
  EXPECT(Tensor::column_major(kA.data(), {2, 3}).stride(1) == 2);
  EXPECT(Tensor::column_major(nullptr, DType::f16, {4, 3}).stride(1) == 4);
  const std::vector<std::int64_t> sizes{2, 2};
  const std::array<std::int64_t, 2> strides{3, 1};
  EXPECT(Tensor(kA.data(), sizes, strides).stride(0) == 3);
  EXPECT(Tensor(kA.data(), {sizes.data(), sizes.size()}).rank() == 2);
  EXPECT(Tensor(Address(nullptr), DType::i32, x.sizes(), x.strides()).size(1) == 3);
  EXPECT(Tensor(nullptr, DType::f64, {}).rank() == 0);
  EXPECT(throws(ErrorCode::invalid_argument, [&] { x.size(2); }));
  EXPECT(std::string(to_string(ErrorCode::newer_file)) == "newer_file");
}

void gemms(Context& context) {
  Output out;
  const GemmArgs args{.a = a(),
                      .b = b(),
                      .c = square(),
                      .bias = bias(),
                      .out = out.tensor(),
                      .alpha = 2,
                      .beta = 3,
                      .activation = Activation::relu};
  gemm(context, args);
  EXPECT(out.is({13, 0, 13, 16}));
  gemm(context, {a(), b(), {}, {}, out.tensor(), 1.0, 0.0, Activation::none});
  EXPECT(out.is(kProduct));
  EXPECT(gemm_problem(args, {.tag = 7}).size("k") == 3 && gemm_envelope(args, args).fixed());

  blas::gemm(context, 'N', 'N', 2, 2, 3, 1.0, kB.data(), 2, kA.data(), 3, 0.0, out.data(), 2);
  EXPECT(out.is(kProduct));
  const blas::GemmArgs columns{.transa = blas::Transpose::yes,
                               .transb = blas::Transpose::yes,
                               .m = 2,
                               .n = 2,
                               .k = 3,
                               .alpha = 1,
                               .a = kA.data(),
                               .lda = 3,
                               .b = kB.data(),
                               .ldb = 2,
                               .beta = 0,
                               .c = out.data(),
                               .ldc = 2,
                               .dtype = DType::f32,
                               .batch = 1,
                               .stride_a = 0,
                               .stride_b = 0,
                               .stride_c = 0,
                               .bias = kBias.data(),
                               .activation = Activation::none};
  blas::gemm(context, columns);
  EXPECT(out.is({15, -28, 26, -8}));
  EXPECT(blas::gemm_envelope(columns, columns).largest() == gemm_problem(to_tensors(columns)));
}

void tensor_algebra(Context& context) {
  Output out;
  const ContractArgs args{"mk,kn->nm", a(), b(), square(), out.tensor(), 2.0, 1.0};
  contract(context, args);
  EXPECT(out.is({-9, -14, 15, 28}));
  contract(context, {.a = a(),
                     .b = b(),
                     .out = out.tensor(),
                     .a_modes = {'m', 'k'},
                     .b_modes = {'k', 'n'},
                     .out_modes = Modes{'m', 'n'}});
  EXPECT(out.is(kProduct));
  EXPECT(contract_sizes("ik,jl->klj", a(), b()) == std::vector<std::int64_t>{3, 2, 3});
  EXPECT(contract_envelope(args, args).smallest() == contract_problem(args));

  const CopyArgs turned{.x = square().transposed(), .out = out.tensor(), .alpha = -2};
  copy(context, turned);
  EXPECT(out.is({-2, -6, -4, -8}));
  EXPECT(copy_envelope(turned, turned).smallest() == copy_problem(turned));
}

void attentions(Context& context) {
  Output out;
  const Tensor keys(kB.data(), {1, 1, 3, 2});
  AttentionArgs args{.q = Tensor(kA.data(), {1, 1, 2, 2}),
                     .k = keys,
                     .v = Tensor(kA.data(), {1, 1, 3, 2}),
                     .out = out.tensor({1, 1, 2, 2}),
                     .causal = Causal::top_left};
  attention(context, args);
  const double second = 1 / (1 + std::exp(-9 / std::sqrt(2.0)));  // Its scores are -1 and 8.
  EXPECT(out.is({1, 2, 1 + 2 * second, 2 + 2 * second}));

  args.scale = 0.0;
  args.causal = Causal::bottom_right;
  args.window = 2;
  attention(context, args, {.tf32 = true});
  EXPECT(out.is({2, 3, 4, 5}));

  const std::array mask{true, false, true, true, true, true};
  const std::int32_t length = 2;
  attention(context, {args.q, args.k, args.v, Tensor(mask.data(), {2, 3}), Tensor(&length, {1}),
                      args.out, 0.0, Causal::none, 0});
  EXPECT(out.is({1, 2, 2, 3}));
  EXPECT(attention_envelope(args, args).largest() == attention_problem(args));
}

void norms(Context& context) {
  Output out;
  Output sum;
  const LayerNormArgs layer{.x = square(),
                            .weight = weight(),
                            .bias = bias(),
                            .residual = square(),
                            .sum_out = sum.tensor(),
                            .out = out.tensor(),
                            .epsilon = 3};
  layer_norm(context, layer);
  EXPECT(out.is({19, -18.5, 19, -18.5}) && sum.is({2, 4, 6, 8}));
  EXPECT(layer_norm_envelope(layer, layer).largest() == layer_norm_problem(layer));

  const RmsNormArgs rms{square(), weight(), square(), sum.tensor(), out.tensor(), 6.0};
  rms_norm(context, rms);
  EXPECT(out.is({1, 3, 12 / std::sqrt(56.0), 24 / std::sqrt(56.0)}) && sum.is({2, 4, 6, 8}));
  EXPECT(rms_norm_envelope(rms, rms).largest() == rms_norm_problem(rms));

  std::array<float, 2> mean{0, 1};
  std::array<float, 2> variance{1, 6};
  BatchNormArgs batch{.x = square(),
                      .running_mean = Tensor(mean.data(), {2}),
                      .running_var = Tensor(variance.data(), {2}),
                      .weight = weight(),
                      .bias = bias(),
                      .out = out.tensor(),
                      .training = false,
                      .momentum = 0.5,
                      .epsilon = 3};
  batch_norm(context, batch);
  EXPECT(out.is({21, -19, 23, -17}));
  batch.training = true;
  batch_norm(context, batch);
  EXPECT(out.is({19, -21.5, 21, -18.5}) && mean[1] == 2 && variance[1] == 4);
  EXPECT(batch_norm_envelope(batch, batch).largest() == batch_norm_problem(batch));
}

void problems() {
  const Problem problem("gemm m=2 n=3 k=4");
  EXPECT(problem.line() == "gemm dtype=f32 m=2 n=3 k=4" && problem.op() == "gemm");
  EXPECT(problem.flops() == 48 && Envelope(problem).fixed());
  const Envelope range(problem, Problem("gemm m=9 n=3 k=4"));
  EXPECT(range.line() == "gemm dtype=f32 m=2..9 n=3 k=4" && range.smallest() == problem);
  EXPECT(range.largest().size("m") == 9 && range.draw(1) == Envelope(range.line()).draw(1));
  EXPECT(throws(ErrorCode::syntax, [] { Problem("gemm m="); }));
}

void planning(const std::filesystem::path& file) {
  Context context({.device = "cpu",
                   .capacity = 8,
                   .plan_file = file,
                   .tuning = Tuning::off,
                   .candidates = 2,
                   .deterministic = false,
                   .providers = {},
                   .prepare_budget = 64,
                   .refine_after = std::chrono::milliseconds(50),
                   .tuning_scratch = 1 << 20});
  EXPECT(context.capacity() == 8 && context.device().name == "cpu");
  EXPECT(context.device().model == devices().back().model && *version() == '1');
  EXPECT(std::ranges::count(context.providers(), "cpu", &ProviderInfo::name) == 1);
  const std::vector<ProviderInfo> all = providers();
  const auto cpu = std::ranges::find(all, "cpu", &ProviderInfo::name);
  EXPECT(cpu != all.end() && cpu->device_kind == "cpu" && cpu->abi_version >= 2 &&
         cpu->ops.size() >= 7 && !cpu->version.empty() && cpu->skipped.empty());

  const CallOptions options{.stream = nullptr,
                            .workspace = Workspace(nullptr, 0),
                            .tag = 3,
                            .cache = true,
                            .tuning = Tuning::off,
                            .candidates = 1,
                            .tf32 = true,
                            .use = "cpu/general",
                            .workspace_limit = 0};
  const Prepared prepared = context.prepare("gemm m=1..4 n=2 k=3", options);
  EXPECT(prepared.plan_count() > 0 && prepared.workspace_size() == 0);
  EXPECT(!prepared.serialize().empty() && Prepared().plan_count() == 0);
  Output out;
  const GemmArgs args{.a = a(), .b = b(), .out = out.tensor()};
  gemm(context, args, options);
  Stats stats = context.stats();
  EXPECT(out.is(kProduct) && stats.misses == 0 && stats.hits + stats.covered == 1);
  EXPECT(stats.pinned > 0 && stats.builds > 0 && stats.stale_decisions == 0);
  const CandidateInfo best = context.explain(gemm_problem(args, options), options).front();
  EXPECT(best.provider == "cpu" && best.name == "general" && best.current && best.refusal.empty());
  EXPECT(std::string(to_string(best.grade)) + to_string(best.reach) == "fallbackfamily");
  EXPECT(throws(ErrorCode::unsupported, [&] { gemm(context, args, {.use = "nobody"}); }));

  const std::array workload{Envelope("gemm m=2 n=2 k=3"), Envelope("gemm m=3 n=2 k=3")};
  std::vector<TuneResult> tuned;
  const auto note = [&](const TuneResult& result) {
    tuned.push_back(result);
    return true;
  };
  tune(context, workload, note, {.share = 0, .share_count = 2});
  EXPECT(tuned.size() == 1 && tuned[0].count == 1 && tuned[0].seconds_after > 0);
  context.wait();
  context.save(file);
  const PlanListing listing = list_plan_file(file);
  const auto entry = std::ranges::find(listing.entries, true, &PlanInfo::tuned);
  EXPECT(listing.damaged == 0 && entry != listing.entries.end() && entry->line == tuned[0].line &&
         entry->provider + '/' + entry->candidate == tuned[0].after);

  Context other({.device = "cpu"});
  EXPECT(other.load(file).loaded == listing.entries.size());
  const LoadResult again = other.load(context.save());
  EXPECT(again.loaded == listing.entries.size() && again.foreign + again.damaged == 0);
  gemm(other, args);
  EXPECT(out.is(kProduct) && other.stats().restored == 1);
  EXPECT(prune_plan_file(file, [](const PlanInfo&) { return true; }) == listing.entries.size());

  other.resize(unbounded);
  other.clear();
  other.freeze();
  gemm(other, args);
  EXPECT(out.is(kProduct) && other.capacity() == unbounded);
}

/// y = alpha * x @ w, by way of a virtual tensor and a view of it.
Graph scaled_product() {
  Graph graph;
  graph.size("m", 1, 2)
      .set_range("m", 1, 4)
      .scalar("alpha", GraphScalar::with_default(1))
      .input("x", DType::f32, {"m", 3})
      .input("w", DType::f32, {3, 2})
      .virtual_tensor("flat", DType::f32, {std::string("2*m")}, {1})
      .view("product", "flat", {"m", 2}, {}, 0)
      .output("y", DType::f32, {"m", 2})
      .add("gemm", {{"a", "x"}, {"b", "w"}, {"alpha", 1.0}, {"out", "product"}})
      .add("copy", {Argument("x", "product"), {"alpha", "alpha"}, {"out", "y"}});
  return graph;
}

void programs(Context& context, const std::filesystem::path& file) {
  scaled_product().save(file);
  const Graph graph = Graph::from_json(Graph::load(file).to_json());
  EXPECT(graph.reader_version() == 2 && graph.sizes().at(0).most == 4);
  EXPECT(graph.op_names() == std::vector<std::string>{"gemm", "copy"});
  EXPECT(graph.scalar("alpha").default_value() == 1 && !graph.scalar("alpha").constant_value());
  EXPECT(GraphScalar::constant(2, DType::i32).dtype() == DType::i32);
  EXPECT(GraphScalar::runtime().state() == ScalarState::runtime);

  const Program program = context.compile(graph);
  EXPECT(program.plan_count() > 0 && program.workspace_size() >= 32);
  EXPECT(context.load(program.serialize()).damaged == 0);
  Output out;
  program.run({{"x", a()}, {"w", b()}, {"y", out.tensor()}, {"m", 2}, {"alpha", -1.0}});
  EXPECT(out.is({5, -6, 8, -12}));

  Bindings first(program);
  first.set_pointer("x", kA.data()).set_size("m", 2).set_scalar("alpha", 2).set({"w", b()});
  Bindings bindings(std::move(first));
  program.run(bindings.set_tensor(program.slot("y"), out.tensor()));
  EXPECT(out.is({-10, 12, -16, 24}));
  program.run(bindings.unset("alpha"));
  EXPECT(out.is(kProduct));
  bindings = Bindings(program);
  EXPECT(throws(ErrorCode::invalid_argument, [&] { program.run(bindings); }));

  ProgramSample sample(program, 5);
  sample.bindings().set_size("m", 3);
  sample.run();
  sample.synchronize();
  EXPECT(sample.flops() >= 36 && sample.check().failure.empty());
  int reports = 0;
  tune(context, graph, [&](const TuneResult&) { return ++reports < 1; });
  EXPECT(reports == 1);
}

void plugins() {
  const Context context = shared_context("cpu");
  PluginLifecycle original(context, scaled_product());
  const std::array inputs{a(), b()};
  original.configure(inputs, inputs, inputs);
  EXPECT(original.variant_count() == 1 && original.inputs().at(1).name == "w");
  EXPECT(original.outputs().at(0).sizes.at(0).at(0) == ShapeTerm{1, {InputDim{0, 0}}});
  PluginLifecycle restored = PluginLifecycle::deserialize(context, original.serialize());
  PluginLifecycle clone(restored);
  original = clone;
  restored = std::move(original);
  PluginLifecycle last(std::move(restored));
  Output out;
  std::vector<std::byte> workspace(last.workspace_size());
  last.set_shapes(inputs);
  last.enqueue(inputs, std::array{out.tensor()}, workspace.data(), nullptr);
  EXPECT(out.is(kProduct));
}

void checks(Context& context) {
  std::size_t messages = 0;
  set_log_callback([&](LogLevel, std::string_view text) { messages += text.size(); },
                   LogLevel::info);
  Sample sample(context, Envelope("rms_norm rows=1..9 width=5"), 3);
  sample.select(Problem("rms_norm rows=4 width=5"));
  sample.run(context, {.cache = false});
  sample.synchronize();
  context.wait();
  set_log_callback({});
  const CheckResult check = sample.check(context);
  EXPECT(check.failure.empty() && check.compared == 20 && check.elements == 20);
  EXPECT(check.worst_error <= 1 && messages > 0);

  EXPECT(conformance_cases().size() > conformance_cases("copy").size());
  std::vector<ConformanceResult> results;
  check_conformance(context, "cpu", "copy size=3",
                    [&](const ConformanceResult& result) { results.push_back(result); });
  const auto general = std::ranges::find(results, "cpu/general", &ConformanceResult::candidate);
  EXPECT(general != results.end() && general->outcome == Outcome::passed);
}

}  // namespace

int main() {
  const auto folder =
      std::filesystem::temp_directory_path() / ("hotplan-client-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  Context context({.device = "cpu"});
  tensors();
  gemms(context);
  tensor_algebra(context);
  attentions(context);
  norms(context);
  problems();
  planning(folder / "plans.hotplan");
  programs(context, folder / "graph.json");
  plugins();
  checks(context);
  std::filesystem::remove_all(folder);
  return failures == 0 ? 0 : 1;
}
