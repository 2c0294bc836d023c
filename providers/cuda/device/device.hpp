#pragma once

#include <memory>

#include "common/device_table.hpp"
#include "cuda/device/driver.hpp"

namespace hotplan::cuda {

/// Leaves the thread's device as it was, and disturbs no capture.
std::unique_ptr<device_table::Device> open_gpu(const Driver& driver, int index);

}  // namespace hotplan::cuda
