// Which index each dimension of a contraction's operands has, as users write it.
#pragma once

#include <hotplan/ops/contract.h>
#include <hotplan/contract.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/layout.hpp"
#include "core/notation.hpp"

namespace hotplan::impl {

class Spec {
 public:
  /// a, b and out. Any may be null.
  using Operands = std::array<const Tensor*, 3>;

  /// As numpy.einsum reads it. Only with the tensors may it have an ellipsis.
  Spec(std::string_view text, const Operands& tensors);
  explicit Spec(const std::array<std::span<const std::int32_t>, 3>& modes);

  /// Throws unless the ranks are the spec's and each index has one extent.
  void check(const Operands& tensors) const;
  detail::PackedIndices packed() const;
  /// By index. Only for a spec of letters.
  std::string letters() const;

 private:
  /// A letter, a mode, or a negative number for a dimension of an ellipsis.
  using Label = std::int32_t;

  struct Labels {
    void push_back(Label label);
    std::span<const Label> view() const { return std::span(items).first(count); }

    std::array<Label, kMaxRank> items{};
    std::size_t count = 0;
  };

  void read_term(std::string_view term, int operand, int ellipsis_rank);
  void imply_output(int ellipsis_rank);
  void number_indices();
  std::string name_of(Label label) const;

  bool of_letters_;
  std::array<Labels, 3> labels_;
  std::array<Dims, 3> indices_;
  std::array<Label, kMaxSizes> label_of_{};
  int index_count_ = 0;
};

/// The indices of an operand, from its option.
Dims unpack_indices(std::int64_t packed);

const Notation& spec_notation();

}  // namespace hotplan::impl
