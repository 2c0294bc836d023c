// One query's attention in f64, with the errors that a sound kernel may make.
#pragma once

#include <cstdint>
#include <vector>

#include "core/op.hpp"

namespace hotplan::impl::attention {

/// Keys from `first` up to `end`.
struct KeyRange {
  std::int64_t first;
  std::int64_t end;
};

/// What causal and window leave to one of a sequence's queries.
KeyRange keys_in_band(const Problem& problem, std::int64_t query, std::int64_t queries,
                      std::int64_t length);

/// Scalars that make a wrong score show: the default scale would leave the weights nearly equal.
Scalars sample_scale_and_softcap(std::int64_t depth);

class RowReference {
 public:
  struct Operands {
    const HostTensor& q;
    const HostTensor& k;
    const HostTensor& v;
    const HostTensor& sinks;
    double k_scale = 1;
    double v_scale = 1;
  };

  /// Here and below, an offset is that of a row's first element.
  RowReference(const Problem& problem, const Scalars& scalars, const Operands& operands,
               std::int64_t head, std::int64_t q_offset);

  void add_key(std::int64_t k_offset, std::int64_t v_offset, double added = 0);
  /// These two are for after the last key.
  std::vector<Expected> out(std::span<const std::int64_t> columns) const;
  Expected lse() const;

 private:
  struct Key {
    std::int64_t v_offset;
    double score;
  };

  /// With weights of exp(score - largest_).
  double denominator() const;
  double accumulation_error() const;

  Operands operands_;
  double scale_;
  double softcap_;
  bool tf32_;
  double sink_;
  std::vector<double> query_;
  std::vector<Key> keys_;
  double largest_;
  double score_error_ = 0;  ///< How far a sound f32 score can be off.
};

}  // namespace hotplan::impl::attention
