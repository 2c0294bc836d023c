// hipBLASLt as the engine's trait set. Only library.cpp includes its headers, which are slow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "blaslt/engine/matmul.hpp"

namespace hotplan::hipblaslt {

class Session;

class Library {
 public:
  /// hipBLASLt's own struct is not for saving, and an index alone may name another solution in
  /// another build of one version.
  struct Algorithm {
    std::int32_t index;
    std::uint32_t name_hash;
  };
  /// hipBLASLt writes to the descriptor that it launches, so each launch makes its own.
  using Descriptors = blaslt::Matmul;

  explicit Library(int device_index);

  /// The device must be current.
  static std::string version();
  static std::string name(const Algorithm& algorithm);

  std::vector<Algorithm> heuristic(const blaslt::Matmul& matmul, std::uint64_t workspace_bytes,
                                   std::uint32_t count) const;
  std::optional<std::uint64_t> workspace_for(const Algorithm& algorithm,
                                             const blaslt::Matmul& matmul) const;
  void launch(const Algorithm& algorithm, const blaslt::Matmul& matmul,
              const blaslt::MatmulArguments& arguments, void* stream) const;

 private:
  Session* session_;
};

}  // namespace hotplan::hipblaslt
