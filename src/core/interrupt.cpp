#include "core/interrupt.hpp"

#include <hotplan/interrupt.hpp>

#include <utility>

#include "core/fail.hpp"

namespace hotplan {
namespace {

constinit thread_local const std::function<bool()>* innermost_check = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)), outer_(std::exchange(innermost_check, &should_stop_)) {}

InterruptScope::~InterruptScope() { innermost_check = outer_; }

void impl::stop_if_interrupted(std::string_view subject) {
  const std::function<bool()>* const should_stop = innermost_check;
  if (should_stop == nullptr || !*should_stop) return;
  const InterruptScope not_for_its_own_calls({});
  if ((*should_stop)()) fail(ErrorCode::interrupted, subject, "interrupted");
}

}  // namespace hotplan
