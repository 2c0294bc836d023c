// A BLASLt-like library for f32 on the CPU. It throws on whatever a real one leaves undefined.
//
// Its algorithms, best first:
//   wide   refuses a d with one column, and needs 16-byte alignment, which it cannot check
//   split  needs workspace, and more of it for fewer than 36 columns
//   plain  takes anything
#include <cstring>
#include <stdexcept>

#include "blaslt/engine/provider.hpp"
#include "mock/activation.hpp"

namespace hotplan::blaslt {
namespace {

void require(bool condition, const char* rule) {
  if (!condition) throw std::runtime_error(std::string("the engine broke a rule: ") + rule);
}

bool aligned(const void* address, std::uintptr_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

/// op(matrix) of one batch.
struct View {
  View(const void* data, const Matrix& matrix, std::int64_t batch, bool transposed = false)
      : origin(static_cast<float*>(const_cast<void*>(data)) + batch * matrix.batch_stride),
        rows(transposed ? matrix.columns : matrix.rows),
        columns(transposed ? matrix.rows : matrix.columns),
        row_stride(transposed ? matrix.leading : 1),
        column_stride(transposed ? 1 : matrix.leading) {
    require(matrix.leading >= matrix.rows, "leading >= rows");
    require(aligned(origin, matrix.alignment) && matrix.leading * 4 % matrix.alignment == 0,
            "columns are as aligned as stated");
  }

  float& at(std::int64_t row, std::int64_t column) const {
    return origin[row * row_stride + column * column_stride];
  }

  float* origin;
  std::int64_t rows, columns, row_stride, column_stride;
};

void multiply(const Matmul& matmul, const MatmulArguments& call, std::int64_t batch) {
  const Operation& operation = matmul.operation;
  const View a(call.a, matmul.a, batch, operation.transpose_a);
  const View b(call.b, matmul.b, batch, operation.transpose_b);
  const View c(call.c, matmul.c, batch);
  const View d(call.d, matmul.d, batch);
  require(a.rows == d.rows && a.columns == b.rows && b.columns == d.columns && c.rows == d.rows &&
              c.columns == d.columns,
          "the sizes agree");
  for (std::int64_t column = 0; column < d.columns; ++column) {
    for (std::int64_t row = 0; row < d.rows; ++row) {
      double sum = 0;
      for (std::int64_t inner = 0; inner < a.columns; ++inner) {
        sum += static_cast<double>(a.at(row, inner)) * b.at(inner, column);
      }
      sum *= call.alpha;
      if (call.beta != 0) sum += call.beta * c.at(row, column);
      if (operation.bias_alignment != 0) sum += static_cast<const float*>(call.bias)[row];
      d.at(row, column) = static_cast<float>(mock::activate(operation.activation, sum));
    }
  }
}

bool well_aligned(const Matmul& matmul) {
  return std::min({matmul.a.alignment, matmul.b.alignment, matmul.c.alignment,
                   matmul.d.alignment}) >= 16;
}

class FakeLibrary {
 public:
  enum class Algorithm : std::uint8_t { wide, split, plain };
  using Descriptors = Matmul;

  explicit FakeLibrary(int /*device*/) {}

  static std::string version() { return "1.0"; }
  static std::string name(Algorithm algorithm) {
    return std::array{"wide", "split", "plain"}.at(static_cast<std::size_t>(algorithm));
  }

  /// Like a real one, it can name an algorithm twice, or one that its own check refuses.
  static std::vector<Algorithm> heuristic(const Matmul& matmul, std::uint64_t /*bytes*/,
                                          std::uint32_t count) {
    if (matmul.operation.input_dtype != HOTPLAN_DTYPE_F32) return {};
    std::vector all{Algorithm::wide, Algorithm::split, Algorithm::split, Algorithm::plain};
    if (!well_aligned(matmul)) std::erase(all, Algorithm::wide);
    all.resize(std::min<std::size_t>(all.size(), count));
    return all;
  }

  static std::optional<std::uint64_t> workspace_for(Algorithm algorithm, const Matmul& matmul) {
    if (algorithm == Algorithm::wide && matmul.d.columns == 1) return std::nullopt;
    if (algorithm != Algorithm::split) return 0;
    return matmul.d.columns < 36 ? 4096 : 1024;
  }

  static void launch(Algorithm algorithm, const Matmul& matmul, const MatmulArguments& call,
                     void* stream) {
    const Operation& operation = matmul.operation;
    const auto needed = workspace_for(algorithm, matmul);
    require(needed && *needed <= call.workspace_bytes, "the algorithm passes its check");
    require(algorithm != Algorithm::wide || well_aligned(matmul), "wide gets aligned operands");
    require(operation.separate_c || (call.c == call.d && matmul.c == matmul.d), "c is d");
    require(operation.activation <= HOTPLAN_ACTIVATION_GELU_TANH, "the activation can be fused");
    require(operation.bias_alignment == 0 || aligned(call.bias, operation.bias_alignment),
            "the bias is as aligned as stated");
    if (stream == &rehearsal_stream_) return;
    if (call.workspace_bytes != 0) std::memset(call.workspace, 0, call.workspace_bytes);
    for (std::int64_t batch = 0; batch < matmul.batch; ++batch) multiply(matmul, call, batch);
  }

  static void launch(const Pass& pass, void* stream) {
    if (stream == &rehearsal_stream_) return;
    for (std::int64_t batch = 0; batch < pass.batch; ++batch) {
      const View d(pass.d, pass.layout, batch);
      for (std::int64_t at = 0; at < d.rows * d.columns; ++at) {
        const std::int64_t row = at % d.rows;
        const std::int64_t column = at / d.rows;
        const auto read = [&](const void* data, const Strides& strides) -> double {
          const auto offset = row * strides.row + column * strides.column + batch * strides.batch;
          return data == nullptr ? 0 : static_cast<const float*>(data)[offset];
        };
        const double sum = pass.scale * read(pass.source, pass.source_strides) +
                           read(pass.bias, pass.bias_strides);
        d.at(row, column) = static_cast<float>(mock::activate(pass.activation, sum));
      }
    }
  }

  static void rehearse(std::uint64_t /*bytes*/, const Rehearsal& rehearsal) {
    alignas(HOTPLAN_WORKSPACE_ALIGNMENT) static std::array<std::byte, 8192> memory;
    rehearsal(&rehearsal_stream_, memory.data());
  }

 private:
  static inline char rehearsal_stream_ = 0;
};

constexpr hotplan_provider kTable = sdk::make_provider<Provider<FakeLibrary>>("fake", "cpu", kOps);

}  // namespace
}  // namespace hotplan::blaslt

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* /*message*/) {
  return &hotplan::blaslt::kTable;
}
