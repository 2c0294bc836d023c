#include "stress/failing_new.hpp"

#include <cstdlib>
#include <new>

namespace {
thread_local int until_failure = -1;
}

hotplan::stress::FailingNew::FailingNew(int spared) { until_failure = spared; }
hotplan::stress::FailingNew::~FailingNew() { until_failure = -1; }

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  const bool fails = until_failure == 0;
  if (until_failure >= 0) --until_failure;
  if (fails) return nullptr;
  return std::malloc(bytes == 0 ? 1 : bytes);
}
void* operator new(std::size_t bytes) {
  if (void* const memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
