// Seeded random operands on a device, and the check of what a call did to them.
#pragma once

#include <hotplan/sample.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "core/op.hpp"
#include "runtime/device.hpp"
#include "sample/mirrored_buffer.hpp"
#include "sample/runs_in_flight.hpp"

namespace hotplan::impl {

enum class Placement : std::uint8_t {
  as_allocated,  ///< A 16-byte aligned operand starts on 256 bytes, as most do in programs.
  as_promised,   ///< No operand is better aligned than its problem says.
};

/// The outputs of one call that passed a check of a sample of them.
struct Baseline {
  std::array<std::optional<HostBytes>, kMaxOperands> outputs{};
  CheckResult result{};  ///< Of checking them where later calls differed.
};

class SampleData {
 public:
  /// For `largest` and the problems whose operands span no more. `stream` is for filling them.
  SampleData(const NamedDevice& device, const Problem& largest, std::uint64_t seed,
             Placement placement, void* stream = nullptr);

  const NamedDevice& device() const { return device_; }
  void select(const Problem& problem);
  const Problem& problem() const { return problem_; }
  const Buffers& buffers() const { return buffers_; }
  const Scalars& scalars() const { return scalars_; }
  RunsInFlight& runs() { return runs_; }

  /// Resets the outputs, calls `launch`, and judges what it did. An empty `baseline` gets the
  /// outputs if they pass; with a full one, both are also checked where they differ most.
  CheckResult check(const std::function<void()>& launch, const detail::PackedCallOptions& options,
                    Baseline* baseline = nullptr);

 private:
  int owner(int slot) const;
  bool is_output(int slot) const { return problem_.writes(slot); }
  bool is_read(int output) const;
  HostOperands host_operands() const;
  void refill(std::uint32_t slots, void* stream, bool shape);
  void judge(const Problem& called, int slot, void* stream, CheckResult& result,
             Baseline* baseline) const;

  NamedDevice device_;
  std::uint64_t seed_;
  Placement placement_;
  void* stream_;
  Problem problem_;
  std::array<std::unique_ptr<MirroredBuffer>, kMaxOperands> memory_;
  bool selected_ = false;
  Buffers buffers_{};
  Scalars scalars_{};
  std::uint32_t spoiled_ = 0;  ///< Slots whose memory is no longer random all over.
  RunsInFlight runs_{*device_.device};
};

}  // namespace hotplan::impl
