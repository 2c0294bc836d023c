#pragma once

#include "common/device_table.hpp"

namespace hotplan::cpu {

/// One synchronous device: the host. Never destroyed.
device_table::Table& host_table();

}  // namespace hotplan::cpu
