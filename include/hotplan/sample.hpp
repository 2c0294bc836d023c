// Runs any problem on seeded random operands, and checks it against an f64 reference.
#pragma once

#include <hotplan/context.hpp>
#include <hotplan/export.hpp>
#include <hotplan/problem.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace hotplan {

namespace impl {
class SampleData;
}

/// Only grows at the end.
struct CheckResult {
  std::string failure{};       ///< What was wrong; empty if nothing was.
  std::uint64_t compared = 0;  ///< Elements compared with the reference.
  std::uint64_t elements = 0;  ///< Elements of the outputs. More than `compared` if sampled.
  double worst = 0.0;          ///< The largest error, as a share of its tolerance.
};

/// Operands on the context's device, big enough for every problem of an envelope. They fit any
/// context on that device. For one thread at a time.
class HOTPLAN_API Sample {
 public:
  Sample(const Context& context, const Envelope& envelope, std::uint64_t seed = 0);

  /// Lays the operands out for a problem of the envelope. The largest is selected at first.
  void select(const Problem& problem);
  /// Calls the op on the selected problem, as a program would, and does not wait.
  void run(Context& context, const CallOptions& options = {}) {
    run_packed(context, detail::pack(options));
  }
  void synchronize(void* stream = nullptr);
  /// Poisons the outputs, runs, and compares: every element if that is cheap, else a sample. Also
  /// fails on an element left unwritten and on a write outside the outputs.
  CheckResult check(Context& context, const CallOptions& options = {}) {
    return detail::collect<CheckResult>(
               [&](const auto& visit) { check_packed(context, detail::pack(options), visit); })
        .front();
  }

 private:
  void run_packed(Context& context, const detail::PackedCallOptions& options);
  void check_packed(Context& context, const detail::PackedCallOptions& options,
                    const detail::Visitor<CheckResult>& visit);

  std::shared_ptr<impl::SampleData> state_;
};

}  // namespace hotplan
