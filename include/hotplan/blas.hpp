// gemm in the column-major form of BLAS.
#pragma once

#include <hotplan/error.hpp>
#include <hotplan/gemm.hpp>

#include <algorithm>
#include <cstdint>
#include <string>

namespace hotplan::blas {

enum class Transpose : std::int32_t { no, yes };

/// c = activation(alpha * op(a) @ op(b) + beta * c + bias), with op(a) m x k and op(b) k x n.
struct GemmArgs {
  Transpose transa = Transpose::no;
  Transpose transb = Transpose::no;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  double alpha = 1.0;
  const void* a = nullptr;
  std::int64_t lda = 0;
  const void* b = nullptr;
  std::int64_t ldb = 0;
  double beta = 0.0;
  void* c = nullptr;
  std::int64_t ldc = 0;
  DType dtype = DType::none;  ///< Required.
  std::int64_t batch = 1;
  std::int64_t stride_a = 0;  ///< In elements, from one matrix of the batch to the next.
  std::int64_t stride_b = 0;
  std::int64_t stride_c = 0;
  const void* bias = nullptr;  ///< Optional: m values, added to every column of c.
  Activation activation = Activation::none;
};

/// The same product as hotplan::gemm takes it: c transposed = op(b) transposed @ op(a) transposed.
inline hotplan::GemmArgs to_tensors(const GemmArgs& args) {
  const auto view = [&](const char* name, Address data, Transpose transpose, std::int64_t rows,
                        std::int64_t columns, std::int64_t leading, std::int64_t stride) {
    const bool flipped = transpose == Transpose::yes;
    const std::int64_t needed = std::max<std::int64_t>(1, flipped ? columns : rows);
    if (leading < needed) {
      throw Error(ErrorCode::invalid_argument,
                  std::string("blas::gemm: ") + name + " is " + std::to_string(leading) +
                      " but must be at least " + std::to_string(needed));
    }
    return Tensor(data, args.dtype, {args.batch, columns, rows},
                  {stride, flipped ? 1 : leading, flipped ? leading : 1});
  };
  if (args.dtype == DType::none) {
    throw Error(ErrorCode::invalid_argument, "blas::gemm: dtype is not set");
  }
  const Tensor c = view("ldc", args.c, Transpose::no, args.m, args.n, args.ldc, args.stride_c);
  return {.a = view("ldb", args.b, args.transb, args.k, args.n, args.ldb, args.stride_b),
          .b = view("lda", args.a, args.transa, args.m, args.k, args.lda, args.stride_a),
          .c = c,
          .bias = args.bias != nullptr ? Tensor(args.bias, args.dtype, {args.m}) : Tensor(),
          .out = c,
          .alpha = args.alpha,
          .beta = args.beta,
          .activation = args.activation};
}

inline void gemm(Context& context, const GemmArgs& args, const CallOptions& options = {}) {
  const hotplan::GemmArgs tensors = to_tensors(args);
  try {
    hotplan::gemm(context, tensors, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    throw Error(error.code(),
                std::string(error.what()) + " (in blas::gemm, a and b trade names, and out is c)");
  }
}

/// The classic argument order, for float and double. A transpose is 'N', 'T' or 'C', in any case.
template <std::floating_point T>
void gemm(Context& context, char transa, char transb, std::int64_t m, std::int64_t n,
          std::int64_t k, double alpha, const T* a, std::int64_t lda, const T* b, std::int64_t ldb,
          double beta, T* c, std::int64_t ldc, const CallOptions& options = {}) {
  const auto parse = [](const char* name, char letter) {
    if (letter == 'N' || letter == 'n') return Transpose::no;
    if (letter == 'T' || letter == 't' || letter == 'C' || letter == 'c') return Transpose::yes;
    throw Error(ErrorCode::invalid_argument,
                std::string("blas::gemm: ") + name + " is '" + letter + "', not N, T or C");
  };
  blas::gemm(context,
             {parse("transa", transa), parse("transb", transb), m, n, k, alpha, a, lda, b, ldb,
              beta, c, ldc, dtype_of<T>},
             options);
}

/// Every size from its value in `smallest` to that in `largest`. Pointers may be null, but for a
/// bias, which is told by its pointer.
inline Envelope gemm_envelope(const GemmArgs& smallest, const GemmArgs& largest) {
  const auto problem = [](GemmArgs args) {
    // An address that is never read, and shows that c is the output.
    alignas(16) static char placeholder;
    if (args.c == nullptr) args.c = &placeholder;
    return gemm_problem(to_tensors(args));
  };
  return {problem(smallest), problem(largest)};
}

}  // namespace hotplan::blas
