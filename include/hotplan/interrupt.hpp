#pragma once

#include <hotplan/export.hpp>

#include <functional>

namespace hotplan {

/// Lets this thread's long calls be stopped while it lives. `prepare`, `compile` and `tune` ask
/// `should_stop` between plans, and `wait` and `save` ask it while they wait. If it returns true,
/// the call throws `interrupted`, and the context keeps what was built and tuned so far.
///
/// `should_stop` runs on this thread with no lock held, and must not throw. Of nested scopes only
/// the innermost is asked.
class HOTPLAN_API InterruptScope {
 public:
  explicit InterruptScope(std::function<bool()> should_stop);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  std::function<bool()> should_stop_;
  const std::function<bool()>* outer_;
};

}  // namespace hotplan
