#include <hipblaslt/hipblaslt-ext.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "hip/fake_rocm.hpp"

namespace {

using hotplan::fake_rocm::state;

constexpr hipblasStatus_t kOk = HIPBLAS_STATUS_SUCCESS;
constexpr hipblasStatus_t kInvalid = HIPBLAS_STATUS_INVALID_VALUE;
constexpr std::array kSolutions{7, 9, 12};

/// Every descriptor is a table of attributes.
using Attributes = std::map<int, std::int64_t>;

Attributes& attributes(void* descriptor) { return *static_cast<Attributes*>(descriptor); }

template <class Descriptor>
hipblasStatus_t create(Descriptor* descriptor, Attributes initial = {}) {
  *descriptor = reinterpret_cast<Descriptor>(new Attributes(std::move(initial)));
  return kOk;
}

hipblasStatus_t destroy(void* descriptor) {
  delete &attributes(descriptor);
  return kOk;
}

hipblasStatus_t set(void* descriptor, int name, const void* value, std::size_t bytes, bool wide) {
  if (bytes != (wide ? 8 : 4)) return kInvalid;
  std::memcpy(&(attributes(descriptor)[name] = 0), value, bytes);
  return kOk;
}

hipblasLtMatmulHeuristicResult_t result_for(int index) {
  hipblasLtMatmulHeuristicResult_t result{};
  result.algo.data[0] = index;
  return result;
}

std::optional<std::size_t> workspace_for(const hipblasLtMatmulAlgo_t& algo, const void* beta,
                                         void* d) {
  const std::size_t bytes = algo.data[0] == 12 ? 1024 : 0;
  const bool refused = (algo.data[0] == 7 && attributes(d)[HIPBLASLT_MATRIX_LAYOUT_COLS] == 1) ||
                       (algo.data[0] == 9 && *static_cast<const float*>(beta) != 1);
  return refused || bytes > algo.max_workspace_bytes ? std::nullopt : std::optional(bytes);
}

struct Matrices {
  Matrices(const void* data, void* layout, bool transposed = false)
      : origin(static_cast<float*>(const_cast<void*>(data))),
        sizes{attributes(layout)[HIPBLASLT_MATRIX_LAYOUT_ROWS],
              attributes(layout)[HIPBLASLT_MATRIX_LAYOUT_COLS]},
        strides{1, attributes(layout)[HIPBLASLT_MATRIX_LAYOUT_LD],
                attributes(layout)[HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET]} {
    if (!transposed) return;
    std::swap(sizes[0], sizes[1]);
    std::swap(strides[0], strides[1]);
  }
  float& at(std::int64_t row, std::int64_t column, std::int64_t batch) const {
    return origin[row * strides[0] + column * strides[1] + batch * strides[2]];
  }

  float* origin;
  std::array<std::int64_t, 2> sizes;
  std::array<std::int64_t, 3> strides;
};

double finish(double value, Attributes& matmul, std::int64_t row) {
  const std::int64_t epilogue = matmul[HIPBLASLT_MATMUL_DESC_EPILOGUE];
  if ((epilogue & HIPBLASLT_EPILOGUE_BIAS) != 0) {
    value += std::bit_cast<const float*>(matmul[HIPBLASLT_MATMUL_DESC_BIAS_POINTER])[row];
  }
  return (epilogue & HIPBLASLT_EPILOGUE_RELU) != 0 ? std::max(value, 0.0) : value;
}

}  // namespace

// NOLINTBEGIN(readability-*): the names are hipBLASLt's.
hipblasStatus_t hipblasLtCreate(hipblasLtHandle_t* handle) {
  const std::scoped_lock lock(state().mutex);
  create(handle, {{0, hotplan::fake_rocm::current_gpu()}});
  state().streams_of_handles[*handle];
  return kOk;
}
hipblasStatus_t hipblasLtDestroy(hipblasLtHandle_t handle) {
  const std::scoped_lock lock(state().mutex);
  state().streams_of_handles.erase(handle);
  return destroy(handle);
}
hipblasStatus_t hipblasLtGetVersion(hipblasLtHandle_t, int* version) {
  *version = 100203;
  return kOk;
}
hipblasStatus_t hipblasLtGetGitRevision(hipblasLtHandle_t, char* revision) {
  std::strcpy(revision, "abc123");
  return kOk;
}

hipblasStatus_t hipblasLtMatrixLayoutCreate(hipblasLtMatrixLayout_t* layout, hipDataType type,
                                            std::uint64_t rows, std::uint64_t columns,
                                            std::int64_t leading) {
  return create(layout, {{HIPBLASLT_MATRIX_LAYOUT_TYPE, type},
                         {HIPBLASLT_MATRIX_LAYOUT_ROWS, rows},
                         {HIPBLASLT_MATRIX_LAYOUT_COLS, columns},
                         {HIPBLASLT_MATRIX_LAYOUT_LD, leading}});
}
hipblasStatus_t hipblasLtMatrixLayoutDestroy(hipblasLtMatrixLayout_t layout) {
  return destroy(layout);
}
hipblasStatus_t hipblasLtMatrixLayoutSetAttribute(hipblasLtMatrixLayout_t layout,
                                                  hipblasLtMatrixLayoutAttribute_t name,
                                                  const void* value, std::size_t bytes) {
  return set(layout, name, value, bytes, name != HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
}
hipblasStatus_t hipblasLtMatmulDescCreate(hipblasLtMatmulDesc_t* matmul, hipblasComputeType_t,
                                          hipDataType) {
  return create(matmul);
}
hipblasStatus_t hipblasLtMatmulDescDestroy(hipblasLtMatmulDesc_t matmul) { return destroy(matmul); }
hipblasStatus_t hipblasLtMatmulDescSetAttribute(hipblasLtMatmulDesc_t matmul,
                                                hipblasLtMatmulDescAttributes_t name,
                                                const void* value, std::size_t bytes) {
  return set(matmul, name, value, bytes, name == HIPBLASLT_MATMUL_DESC_BIAS_POINTER);
}
hipblasStatus_t hipblasLtMatmulPreferenceCreate(hipblasLtMatmulPreference_t* wish) {
  return create(wish);
}
hipblasStatus_t hipblasLtMatmulPreferenceDestroy(hipblasLtMatmulPreference_t wish) {
  return destroy(wish);
}
hipblasStatus_t hipblasLtMatmulPreferenceSetAttribute(hipblasLtMatmulPreference_t wish,
                                                      hipblasLtMatmulPreferenceAttributes_t name,
                                                      const void* value, std::size_t bytes) {
  return set(wish, name, value, bytes, true);
}

hipblasStatus_t hipblasLtMatmulAlgoGetHeuristic(hipblasLtHandle_t, hipblasLtMatmulDesc_t,
                                                hipblasLtMatrixLayout_t a, hipblasLtMatrixLayout_t,
                                                hipblasLtMatrixLayout_t, hipblasLtMatrixLayout_t,
                                                hipblasLtMatmulPreference_t, int wanted,
                                                hipblasLtMatmulHeuristicResult_t* results,
                                                int* found) {
  ++state().heuristic_calls;
  if (attributes(a)[HIPBLASLT_MATRIX_LAYOUT_TYPE] != HIP_R_32F) return HIPBLAS_STATUS_NOT_SUPPORTED;
  *found = std::min<int>(wanted, kSolutions.size());
  std::transform(kSolutions.begin(), kSolutions.begin() + *found, results, result_for);
  return kOk;
}

hipblasStatus_t hipblasLtMatmul(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t descriptor,
                                const void* alpha, const void* a_data,
                                hipblasLtMatrixLayout_t a_layout, const void* b_data,
                                hipblasLtMatrixLayout_t b_layout, const void* beta,
                                const void* c_data, hipblasLtMatrixLayout_t c_layout, void* d_data,
                                hipblasLtMatrixLayout_t d_layout, const hipblasLtMatmulAlgo_t* algo,
                                void* workspace, std::size_t workspace_bytes, hipStream_t stream) {
  Attributes& matmul = attributes(descriptor);
  const Matrices a(a_data, a_layout, matmul[HIPBLASLT_MATMUL_DESC_TRANSA] == HIPBLAS_OP_T);
  const Matrices b(b_data, b_layout, matmul[HIPBLASLT_MATMUL_DESC_TRANSB] == HIPBLAS_OP_T);
  const Matrices c(c_data, c_layout);
  const Matrices d(d_data, d_layout);
  const auto needed = workspace_for(*algo, beta, d_layout);
  if (!needed || *needed > workspace_bytes || a.sizes[1] != b.sizes[0] ||
      attributes(handle)[0] != hotplan::fake_rocm::current_gpu()) {
    return kInvalid;
  }
  std::fill_n(static_cast<char*>(workspace), *needed, 0);
  const std::scoped_lock lock(state().mutex);
  state().streams_of_handles.at(handle).insert(stream);
  state().last_solution = algo->data[0];
  const auto [rows, columns] = d.sizes;
  const std::int64_t batches = attributes(d_layout)[HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT];
  for (std::int64_t at = 0; at < rows * columns * batches; ++at) {
    const auto [row, column, batch] =
        std::array{at % rows, at / rows % columns, at / rows / columns};
    double sum = 0;
    for (std::int64_t inner = 0; inner < a.sizes[1]; ++inner) {
      sum += static_cast<double>(a.at(row, inner, batch)) * b.at(inner, column, batch);
    }
    // hipBLASLt makes k 0 for an alpha of 0.
    const float factor = *static_cast<const float*>(alpha);
    sum = factor == 0 ? 0 : factor * sum;
    if (const float scale = *static_cast<const float*>(beta); scale != 0)
      sum += scale * c.at(row, column, batch);
    d.at(row, column, batch) = static_cast<float>(finish(sum, matmul, row));
  }
  return kOk;
}

namespace hipblaslt_ext {

int getIndexFromAlgo(hipblasLtMatmulAlgo_t& algo) { return algo.data[0]; }
std::string getSolutionNameFromAlgo(hipblasLtHandle_t, hipblasLtMatmulAlgo_t& algo) {
  return state().names + std::to_string(algo.data[0]);
}
hipblasStatus_t getAlgosFromIndex(hipblasLtHandle_t, std::vector<int>& indices,
                                  std::vector<hipblasLtMatmulHeuristicResult_t>& results) {
  if (std::ranges::count(kSolutions, indices.at(0)) == 0) return kInvalid;
  results.push_back(result_for(indices[0]));
  return kOk;
}
hipblasStatus_t matmulIsAlgoSupported(hipblasLtHandle_t, hipblasLtMatmulDesc_t, const void*,
                                      hipblasLtMatrixLayout_t, hipblasLtMatrixLayout_t,
                                      const void* beta, hipblasLtMatrixLayout_t,
                                      hipblasLtMatrixLayout_t d, hipblasLtMatmulAlgo_t& algo,
                                      std::size_t& bytes) {
  const auto needed = workspace_for(algo, beta, d);
  bytes = needed.value_or(0);
  algo.data[0] = 0;  // It is documented to change the algorithm.
  return needed ? kOk : kInvalid;
}

}  // namespace hipblaslt_ext
// NOLINTEND(readability-*)
