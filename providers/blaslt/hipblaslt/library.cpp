#include "blaslt/hipblaslt/library.hpp"

#include <array>
#include <limits>

#include "blaslt/hipblaslt/descriptors.hpp"
#include "blaslt/hipblaslt/session.hpp"
#include "common/hip/status.hpp"

namespace hotplan::hipblaslt {
namespace {

/// A scalar in the type that the matmul computes in.
class Scalar {
 public:
  Scalar(double value, const blaslt::Matmul& matmul)
      : wide_(value),
        narrow_(static_cast<float>(value)),
        is_wide_(matmul.operation.input_dtype == HOTPLAN_DTYPE_F64) {}

  const void* get() const { return is_wide_ ? static_cast<const void*>(&wide_) : &narrow_; }

 private:
  double wide_;
  float narrow_;
  bool is_wide_;
};

}  // namespace

Library::Library(int device_index) : session_(&Session::of(device_index)) {}

std::string Library::version() {
  int device_index = 0;
  hip::check(hipGetDevice(&device_index), "reading the current GPU");
  Handle& handle = Session::of(device_index).planning();
  const std::scoped_lock lock(handle.mutex);
  int number = 0;
  std::array<char, 256> revision{};
  check(hipblasLtGetVersion(handle.owned.get(), &number), "reading hipBLASLt's version");
  check(hipblasLtGetGitRevision(handle.owned.get(), revision.data()),
        "reading hipBLASLt's revision");
  return "hipBLASLt " + std::to_string(number / 100000) + "." +
         std::to_string(number / 100 % 1000) + "." + std::to_string(number % 100) + " " +
         revision.data();
}

std::string Library::name(const Algorithm& algorithm) {
  return "solution" + std::to_string(algorithm.index) + "-" + std::to_string(algorithm.name_hash);
}

std::vector<Library::Algorithm> Library::heuristic(const blaslt::Matmul& matmul,
                                                   std::uint64_t workspace_bytes,
                                                   std::uint32_t count) const {
  const MatmulDescriptors of(matmul, &matmul);
  const auto preference = make(hipblasLtMatmulPreferenceCreate, hipblasLtMatmulPreferenceDestroy,
                               "stating preferences");
  check(hipblasLtMatmulPreferenceSetAttribute(preference.get(),
                                              HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                              &workspace_bytes, sizeof workspace_bytes),
        "stating preferences");
  std::vector<hipblasLtMatmulHeuristicResult_t> results(count);
  int found = 0;
  {
    Handle& handle = session_->planning();
    const std::scoped_lock lock(handle.mutex);
    const hipblasStatus_t status = hipblasLtMatmulAlgoGetHeuristic(
        handle.owned.get(), of.operation.get(), of.a.get(), of.b.get(), of.c.get(), of.d.get(),
        preference.get(), static_cast<int>(count), results.data(), &found);
    if (is_refusal(status)) return {};
    check(status, "asking hipBLASLt's heuristic");
  }
  results.resize(found);
  std::vector<Algorithm> algorithms;
  for (const auto& result : results) {
    if (result.state == HIPBLAS_STATUS_SUCCESS)
      algorithms.push_back(session_->identify(result.algo));
  }
  return algorithms;
}

std::optional<std::uint64_t> Library::workspace_for(const Algorithm& algorithm,
                                                    const blaslt::Matmul& matmul) const {
  std::optional<hipblasLtMatmulAlgo_t> algo = session_->find(algorithm);
  if (!algo) return std::nullopt;
  algo->max_workspace_bytes = std::numeric_limits<std::int32_t>::max();
  const MatmulDescriptors of(matmul, &matmul);
  // A plan serves every alpha and beta, and a solution may be for 0, 1 or -1 only.
  const Scalar any(2, matmul);
  std::size_t bytes = 0;
  Handle& handle = session_->planning();
  const std::scoped_lock lock(handle.mutex);
  const hipblasStatus_t status = hipblaslt_ext::matmulIsAlgoSupported(
      handle.owned.get(), of.operation.get(), any.get(), of.a.get(), of.b.get(), any.get(),
      of.c.get(), of.d.get(), *algo, bytes);
  if (is_refusal(status)) return std::nullopt;
  check(status, "checking a hipBLASLt solution");
  return bytes;
}

void Library::launch(const Algorithm& algorithm, const blaslt::Matmul& matmul,
                     const blaslt::MatmulArguments& arguments, void* stream) const {
  std::optional<hipblasLtMatmulAlgo_t> algo = session_->find(algorithm);
  if (!algo) throw std::logic_error("hipBLASLt has no " + name(algorithm));
  // It uses no more of the workspace than this says.
  algo->max_workspace_bytes = arguments.workspace_bytes;
  const MatmulDescriptors of(matmul, arguments.bias);
  const Scalar alpha(arguments.alpha, matmul);
  const Scalar beta(arguments.beta, matmul);
  const std::shared_ptr<Handle> handle = session_->for_stream(stream);
  const std::scoped_lock lock(handle->mutex);
  check(hipblasLtMatmul(handle->owned.get(), of.operation.get(), alpha.get(), arguments.a,
                        of.a.get(), arguments.b, of.b.get(), beta.get(), arguments.c, of.c.get(),
                        arguments.d, of.d.get(), &*algo, arguments.workspace,
                        arguments.workspace_bytes, static_cast<hipStream_t>(stream)),
        "hipblasLtMatmul");
}

}  // namespace hotplan::hipblaslt
