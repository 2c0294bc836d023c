// A shortcut for keys that an additive mask puts at the lowest finite f32 or bf16, as transformers'
// "eager" masks do. Any ordinary score added to that number rounds back to it, so all such keys
// weigh the same, and a row that has no others, such as a padding token's, gets the mean of v.
#pragma once

#include "cpu/attention/operands.hpp"
#include "cpu/attention/softmax.hpp"

namespace hotplan::cpu::attention {

/// Takes in keys that are Masking::lowest without multiplying them. It still reads them, and does
/// nothing but return false where the result could differ, as for a NaN or a huge element.
bool take_in_absorbed(const Call& call, const Block& block, Range keys, const Softmax& softmax);

}  // namespace hotplan::cpu::attention
