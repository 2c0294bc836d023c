// Whether strided tensors share bytes. Interleaved views, such as the two halves of each row of one
// buffer, do not, though their address ranges do.
#pragma once

#include <cstdint>

#include "core/layout.hpp"

namespace hotplan::impl {

enum class Overlap : std::uint8_t {
  no,
  yes,
  undecided,  ///< The strides are too tangled for a search of bounded length.
};

Overlap overlaps_itself(const Layout& layout);
/// `distance` is in bytes, from the first tensor's address to the second's.
Overlap overlaps(const Layout& first, const Layout& second, std::int64_t distance);

}  // namespace hotplan::impl
