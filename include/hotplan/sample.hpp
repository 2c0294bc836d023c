// Runs any problem on seeded random operands, and checks it against an f64 reference.
#pragma once

#include <hotplan/context.hpp>
#include <hotplan/export.hpp>
#include <hotplan/problem.hpp>
#include <hotplan/program.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace hotplan {

namespace impl {
class ProgramSampleData;
class SampleData;
}  // namespace impl

/// Only grows at the end.
struct CheckResult {
  std::string failure{};       ///< What was wrong; empty if nothing was.
  std::uint64_t compared = 0;  ///< Elements compared with the reference.
  std::uint64_t elements = 0;  ///< Elements of the outputs. More than `compared` if sampled.
  double worst_error = 0.0;    ///< The largest error, as a share of its tolerance.
};

/// Operands on the context's device, big enough for every problem of an envelope. They fit any
/// context on that device. For one thread at a time. Destroying it waits for its runs, but not
/// for replays of a graph that has captured one.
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

/// The same for a program: every input and output, at the largest sizes.
class HOTPLAN_API ProgramSample {
 public:
  explicit ProgramSample(const Program& program, std::uint64_t seed = 0);

  /// For setting sizes and scalars. The tensors must stay the sample's own.
  Bindings& bindings() { return bindings_; }
  void run(const CallOptions& options = {}) { run_packed(detail::pack(options)); }
  void synchronize(void* stream = nullptr);
  /// Of the last run.
  double flops() const;
  /// Runs, and compares each op's result with the reference on what the earlier ops wrote.
  CheckResult check(const CallOptions& options = {}) {
    return detail::collect<CheckResult>(
               [&](const auto& visit) { check_packed(detail::pack(options), visit); })
        .front();
  }

 private:
  void run_packed(const detail::PackedCallOptions& options);
  void check_packed(const detail::PackedCallOptions& options,
                    const detail::Visitor<CheckResult>& visit);

  Program program_;
  Bindings bindings_;
  std::shared_ptr<impl::ProgramSampleData> state_;
};

}  // namespace hotplan
