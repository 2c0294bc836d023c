#pragma once

#include <hotplan/detail/packing.hpp>
#include <hotplan/export.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace hotplan {

namespace impl {
struct Access;
struct Envelope;
struct Problem;
}  // namespace impl

/// An op with all that selects a kernel for it: no pointers and no runtime scalars.
class HOTPLAN_API Problem {
 public:
  /// Parses a problem line, such as "gemm dtype=bf16 m=64 n=4096 k=4096 b=transposed".
  explicit Problem(std::string_view line);
  /// For the ops' wrappers, such as gemm_problem().
  Problem(const detail::Call& call, const detail::PackedCallOptions& options);

  /// The canonical line. It parses back to an equal problem.
  std::string line() const;
  std::string_view op() const;
  std::int64_t size(std::string_view name) const;
  /// Floating-point operations in one call.
  double flops() const;
  bool operator==(const Problem& other) const;

 private:
  friend struct impl::Access;
  explicit Problem(std::shared_ptr<const impl::Problem> state);

  std::shared_ptr<const impl::Problem> state_;
};

/// A problem whose sizes may be ranges (m=1..4096), lists (batch=1,2,4) or tied (n=m).
class HOTPLAN_API Envelope {
 public:
  explicit Envelope(std::string_view line);
  /// Every size runs from its value in `smallest` to that in `largest`.
  Envelope(const Problem& smallest, const Problem& largest);
  /// Just this problem.
  Envelope(const Problem& problem);

  std::string line() const;
  /// Whether it holds one problem only.
  bool fixed() const;
  Problem smallest() const;
  Problem largest() const;
  /// A uniformly random problem of the envelope; the same for the same seed.
  Problem draw(std::uint64_t seed) const;

 private:
  friend struct impl::Access;

  std::shared_ptr<const impl::Envelope> state_;
};

}  // namespace hotplan
