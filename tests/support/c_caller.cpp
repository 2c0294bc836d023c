#include "support/c_caller.hpp"

#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>

namespace hotplan::test {
namespace {

using Number = std::complex<double>;
using Sizes = std::array<std::int64_t, 2>;

struct OutOfMemory : std::exception {};

void require(hotplan_result result) {
  if (result == HOTPLAN_ERROR_OUT_OF_MEMORY) throw OutOfMemory();
  if (result != HOTPLAN_SUCCESS) throw std::runtime_error(hotplan_last_error());
}

void require(cutensorStatus_t status) {
  if (status == CUTENSOR_STATUS_ALLOC_FAILED) throw OutOfMemory();
  if (status != CUTENSOR_STATUS_SUCCESS) throw std::runtime_error(cutensorGetErrorString(status));
}

/// Calls a function that gives its object through a pointer.
template <class Pointer, auto Destroy, class Create>
Owned<Pointer, Destroy> created(const Create& create) {
  Pointer object = nullptr;
  require(create(&object));
  return Owned<Pointer, Destroy>(object);
}

hotplan_tensor matrix(CCaller::Tensor& data, const Sizes& sizes, std::uint64_t flags = 0) {
  return {data.data(), HOTPLAN_DTYPE_C128, 2, sizes.data(), nullptr, nullptr, flags};
}

constexpr const char* kGraphOfVersion3 = R"json({"hotplan_graph": 3, "sizes": {"s": [1, 8]},
  "tensors": {"indices": {"role": "input", "dtype": "i64", "sizes": ["s"]},
              "table": {"role": "input", "dtype": "c128", "sizes": [8, 8]},
              "rows": {"role": "virtual", "dtype": "c128", "sizes": ["s", 8]},
              "out": {"role": "output", "dtype": "c128", "sizes": ["s", 8]}},
  "ops": [{"op": "gather", "table": "table", "indices": "indices", "out": "rows"},
          {"op": "elementwise", "expression": "conj(a) * a + a", "a": "rows", "out": "out"}]})json";

}  // namespace

CLibraries::CLibraries(const char* device) {
  hotplan_context_options options;
  require(hotplan_context_options_init(&options, sizeof options));
  options.device = device;
  options.capacity = 4;
  options.tuning = HOTPLAN_TUNING_INCREMENTAL;
  context = created<hotplan_context*, hotplan_context_destroy>(
      [&](auto made) { return hotplan_context_create(&options, made); });
  graph = created<hotplan_graph*, hotplan_graph_destroy>(
      [](auto made) { return hotplan_graph_from_json(kGraphOfVersion3, made); });
  setenv("HOTPLAN_DEVICE", device, 1);
  handle = created<cutensorHandle_t, cutensorDestroy>(cutensorCreate);
  unsetenv("HOTPLAN_DEVICE");
}

CCaller::CCaller(const CLibraries& libraries, Memory& memory, unsigned seed, void* stream,
                 std::function<void()> synchronize)
    : context_(libraries.context.get()),
      graph_(libraries.graph.get()),
      handle_(libraries.handle.get()),
      memory_(memory),
      random_(seed),
      synchronize_(std::move(synchronize)) {
  require(hotplan_call_options_init(&options_, sizeof options_));
  options_.stream = stream;
}

bool CCaller::take_turn() try {
  constexpr std::array kActions{&CCaller::einsum, &CCaller::program, &CCaller::contraction,
                                &CCaller::reload};
  draw_operands();
  (this->*kActions.at(random_() % kActions.size()))();
  return true;
} catch (const OutOfMemory&) {
  synchronize_();
  return false;
}

std::int64_t CCaller::up_to(std::int64_t most) {
  return std::uniform_int_distribution<std::int64_t>(1, most)(random_);
}

void CCaller::draw_operands() {
  const auto part = [&] { return static_cast<double>(up_to(9) - 5); };
  for (Tensor* input : {&memory_.a, &memory_.b, &memory_.c}) {
    for (Number& number : *input) number = {part(), part()};
  }
  for (std::int64_t& index : memory_.indices) index = up_to(kMostExtent + 2) - 2;
  memory_.out.fill(std::numeric_limits<double>::quiet_NaN());
}

template <class Expected>
void CCaller::check(const char* call, std::int64_t rows, std::int64_t columns,
                    const Expected& expected) {
  synchronize_();
  for (std::int64_t at = 0; at < rows * columns; ++at) {
    if (memory_.out.at(at) != expected(at / columns, at % columns))
      throw std::runtime_error(std::string(call) + " is wrong at " + std::to_string(at));
  }
}

void CCaller::einsum() {
  const Sizes ij{up_to(kMostExtent), up_to(kMostExtent)};
  const Sizes kl{up_to(kMostExtent), up_to(kMostExtent)};
  const Sizes jk{ij[1], kl[0]};
  const Sizes li{kl[1], ij[0]};
  const std::array operands{matrix(memory_.a, ij), matrix(memory_.b, jk, HOTPLAN_TENSOR_CONJUGATE),
                            matrix(memory_.c, kl)};
  const hotplan_tensor out = matrix(memory_.out, li);
  hotplan_einsum_args args;
  require(hotplan_einsum_args_init(&args, sizeof args));
  args.spec = "ij,jk,kl->li";
  args.operands = operands.data();
  args.operand_count = operands.size();
  args.out = &out;
  require(hotplan_einsum(context_, &args, &options_));
  check("hotplan_einsum", li[0], li[1], [&](std::int64_t l, std::int64_t i) {
    Number sum;
    for (std::int64_t at = 0; at < jk[0] * jk[1]; ++at) {
      sum += memory_.a.at((i * ij[1]) + (at / jk[1])) * std::conj(memory_.b.at(at)) *
             memory_.c.at((at % jk[1] * kl[1]) + l);
    }
    return sum;
  });
}

void CCaller::program() {
  const auto program = created<hotplan_program*, hotplan_program_destroy>(
      [&](auto made) { return hotplan_compile(context_, graph_, nullptr, made); });
  const auto bindings = created<hotplan_bindings*, hotplan_bindings_destroy>(
      [&](auto made) { return hotplan_bindings_create(program.get(), made); });
  const auto slot = [&](const char* name) {
    hotplan_slot found = 0;
    require(hotplan_program_slot(program.get(), name, &found));
    return found;
  };
  const std::int64_t rows = up_to(kMostExtent);
  require(hotplan_bindings_set_size(bindings.get(), slot("s"), rows));
  require(hotplan_bindings_set_pointer(bindings.get(), slot("indices"), memory_.indices.data()));
  require(hotplan_bindings_set_pointer(bindings.get(), slot("table"), memory_.a.data()));
  require(hotplan_bindings_set_pointer(bindings.get(), slot("out"), memory_.out.data()));
  require(hotplan_program_run(program.get(), bindings.get(), &options_));
  check("hotplan_program_run", rows, kMostExtent, [&](std::int64_t row, std::int64_t column) {
    const std::int64_t index = memory_.indices.at(row);
    if (index < 0 || index >= kMostExtent) return Number();
    const Number number = memory_.a.at((index * kMostExtent) + column);
    return (std::conj(number) * number) + number;
  });
}

/// cuTENSOR's first mode is the contiguous one, so `out` is [n, m] to check().
void CCaller::contraction() {
  const Sizes km{up_to(kMostExtent), up_to(kMostExtent)};
  const Sizes kn{km[0], up_to(kMostExtent)};
  const auto describe = [&](Sizes extents) {
    return created<cutensorTensorDescriptor_t, cutensorDestroyTensorDescriptor>([&](auto made) {
      return cutensorCreateTensorDescriptor(handle_, made, 2, extents.data(), nullptr,
                                            CUTENSOR_C_64F, alignof(Number));
    });
  };
  const auto a = describe(km);
  const auto b = describe(kn);
  const auto out = describe({km[1], kn[1]});
  const std::array<std::array<std::int32_t, 2>, 3> modes{{{'k', 'm'}, {'k', 'n'}, {'m', 'n'}}};
  const auto operation =
      created<cutensorOperationDescriptor_t, cutensorDestroyOperationDescriptor>([&](auto made) {
        return cutensorCreateContraction(handle_, made, a.get(), modes[0].data(), CUTENSOR_OP_CONJ,
                                         b.get(), modes[1].data(), CUTENSOR_OP_IDENTITY, out.get(),
                                         modes[2].data(), CUTENSOR_OP_IDENTITY, out.get(),
                                         modes[2].data(), CUTENSOR_COMPUTE_DESC_64F);
      });
  const auto plan = created<cutensorPlan_t, cutensorDestroyPlan>([&](auto made) {
    return cutensorCreatePlan(handle_, made, operation.get(), nullptr, memory_.workspace.size());
  });
  const Number alpha{0, 2};
  const Number beta{-1, 1};
  require(cutensorContract(handle_, plan.get(), &alpha, memory_.a.data(), memory_.b.data(), &beta,
                           memory_.c.data(), memory_.out.data(), memory_.workspace.data(),
                           memory_.workspace.size(), static_cast<cudaStream_t>(options_.stream)));
  check("cutensorContract", kn[1], km[1], [&](std::int64_t n, std::int64_t m) {
    Number sum;
    for (std::int64_t k = 0; k < km[0]; ++k)
      sum += std::conj(memory_.a.at((m * km[0]) + k)) * memory_.b.at((n * km[0]) + k);
    return (alpha * sum) + (beta * memory_.c.at((n * km[1]) + m));
  });
}

void CCaller::reload() {
  hotplan_bytes saved{};
  const Owned<hotplan_bytes*, hotplan_bytes_free> owner(&saved);
  require(hotplan_context_serialize(context_, &saved));
  require(hotplan_context_resize(context_, up_to(6)));
  hotplan_load_result counts{};
  require(hotplan_context_load_bytes(context_, saved.data, saved.size, &counts, sizeof counts));
  if (counts.damaged + counts.foreign != 0) throw std::runtime_error("saved plans do not load");
}

}  // namespace hotplan::test
