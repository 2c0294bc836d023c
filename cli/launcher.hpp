// This process's place among those that torchrun, mpirun or srun started.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace hotplan::cli {

struct Rank {
  std::string_view launcher{};  ///< Empty if there is none.
  std::size_t index = 0;
  std::size_t count = 1;
  std::size_t local_index = 0;  ///< Among the processes on this host.
};

/// From the innermost launcher's variables. Throws a Failure that names a bad one.
Rank rank_from_environment();

/// The GPU for this rank if `device` leaves the choice open, as "auto" and "cuda" do.
std::string device_for(const Rank& rank, const std::string& device);

}  // namespace hotplan::cli
