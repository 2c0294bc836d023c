#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace hotplan {

/// Large new memory takes longer to fault in by small pages than to fill.
inline void advise_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, memory, bytes) == nullptr) return;
  // Advice that is not taken does no harm.
  static_cast<void>(madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE));
}

}  // namespace hotplan
