#pragma once

#include "common/support/attention.hpp"
#include "cpu/algorithm.hpp"

namespace hotplan::cpu::attention {

extern const Algorithm kTiled;
extern const Algorithm kTiledSerial;
extern const Algorithm kTiledHalf;
extern const Algorithm kTiled48;
extern const Algorithm kTiled192;
extern const Algorithm kGeneral;
extern const Algorithm kVarlenTiled;
extern const Algorithm kVarlenGeneral;

}  // namespace hotplan::cpu::attention
