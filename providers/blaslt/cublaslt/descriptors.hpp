// cuBLASLt's descriptors, held by value: they touch no heap and need no destruction.
#pragma once

#include <cublasLt.h>

#include <cstdint>

#include "blaslt/engine/matmul.hpp"

namespace hotplan::cublaslt {

class OperationDescriptor {
 public:
  OperationDescriptor(const blaslt::Operation& operation, const void* bias, const void* a_scale,
                      const void* b_scale);

  // cuBLASLt takes descriptors that it only reads by plain pointer.
  cublasLtMatmulDesc_t get() const { return const_cast<cublasLtMatmulDesc_t>(&storage_); }

 private:
  cublasLtMatmulDescOpaque_t storage_;
};

class Descriptors {
 public:
  /// A bias gets a stand-in address with exactly the promised alignment, which is all that the
  /// heuristic and the check read from it.
  explicit Descriptors(const blaslt::Matmul& matmul);

  const blaslt::Operation& operation() const { return operation_; }
  cublasLtMatmulDesc_t matmul() const { return matmul_.get(); }
  cublasLtMatrixLayout_t a() const { return const_cast<cublasLtMatrixLayout_t>(&a_); }
  cublasLtMatrixLayout_t b() const { return const_cast<cublasLtMatrixLayout_t>(&b_); }
  /// In place, cuBLASLt wants the very same descriptor for both.
  cublasLtMatrixLayout_t c() const {
    return operation_.separate_c ? const_cast<cublasLtMatrixLayout_t>(&c_) : d();
  }
  cublasLtMatrixLayout_t d() const { return const_cast<cublasLtMatrixLayout_t>(&d_); }

 private:
  blaslt::Operation operation_;
  OperationDescriptor matmul_;
  cublasLtMatrixLayoutOpaque_t a_{}, b_{}, c_{}, d_{};
};

class Preference {
 public:
  Preference(const blaslt::Matmul& matmul, std::uint64_t workspace_bytes);

  cublasLtMatmulPreference_t get() { return &storage_; }

 private:
  cublasLtMatmulPreferenceOpaque_t storage_{};
};

}  // namespace hotplan::cublaslt
