// cuBLASLt as the engine's trait set.
#pragma once

#include <cublasLt.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "blaslt/cublaslt/descriptors.hpp"
#include "blaslt/engine/matmul.hpp"
#include "blaslt/engine/traits.hpp"

namespace hotplan::cublaslt {

class Library {
 public:
  using Algorithm = cublasLtMatmulAlgo_t;
  using Descriptors = cublaslt::Descriptors;

  explicit Library(int device_index);

  static std::string version();
  static std::string name(const Algorithm& algorithm);

  std::vector<Algorithm> heuristic(const blaslt::Matmul& matmul, std::uint64_t workspace_bytes,
                                   std::uint32_t count) const;
  std::optional<std::uint64_t> workspace_for(const Algorithm& algorithm,
                                             const blaslt::Matmul& matmul) const;
  void launch(const Algorithm& algorithm, const Descriptors& descriptors,
              const blaslt::MatmulArguments& arguments, void* stream) const;
  static void launch(const blaslt::Pass& pass, void* stream);
  static void rehearse(std::size_t bytes, const blaslt::Rehearsal& rehearsal);

 private:
  cublasLtHandle_t handle_;
};

}  // namespace hotplan::cublaslt
