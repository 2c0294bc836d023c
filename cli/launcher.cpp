#include "launcher.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "common.hpp"

namespace hotplan::cli {
namespace {

struct Launcher {
  std::string_view name;
  const char* marker;  ///< Set if, and only if, it started this process or a parent.
  const char* rank;
  const char* size;
  const char* local_rank;
};

/// Innermost first: torchrun is started by the others, and mpirun starts its daemons with srun.
/// A batch script has SLURM_PROCID and SLURM_NTASKS as well, but it is one process and no step.
constexpr std::array<Launcher, 4> kLaunchers{{
    {"torchrun", "RANK", "RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"MPICH", "PMI_RANK", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"Slurm", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
}};

constexpr std::size_t kMostRanks = std::size_t{1} << 24;

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

[[noreturn]] void reject(const std::string& reason) {
  throw Failure(Exit::bad_input, reason + "; --no-split ignores the launcher");
}

std::size_t read_number(const Launcher& launcher, const char* variable, std::size_t least,
                        std::size_t most) {
  const char* const text = std::getenv(variable);
  if (text == nullptr) reject(fmt::format("{} is set, but {} is not", launcher.marker, variable));
  const auto value = parse_whole_number(text, least, most);
  if (!value) {
    reject(
        fmt::format("{} is '{}', not a whole number from {} to {}", variable, text, least, most));
  }
  return *value;
}

/// `srun --mpi=pmi2` sets MPICH's rank and size, but only its own local rank.
const char* local_rank_variable(const Launcher& launcher) {
  if (is_set(launcher.local_rank)) return launcher.local_rank;
  const Launcher& slurm = kLaunchers.back();
  return is_set(slurm.marker) && is_set(slurm.local_rank) ? slurm.local_rank : launcher.rank;
}

}  // namespace

Rank rank_from_environment() {
  for (const Launcher& launcher : kLaunchers) {
    if (!is_set(launcher.marker)) continue;
    const std::size_t count = read_number(launcher, launcher.size, 1, kMostRanks);
    return {launcher.name, read_number(launcher, launcher.rank, 0, count - 1), count,
            read_number(launcher, local_rank_variable(launcher), 0, kMostRanks)};
  }
  return {};
}

std::string device_for(const Rank& rank, const std::string& device) {
  if (rank.local_index == 0 || device == "cpu" || device.find(':') != std::string::npos) {
    return device;
  }
  std::vector<std::string> gpus;
  for (const DeviceInfo& found : devices()) {
    if (found.name.starts_with(device == "auto" ? "cuda:" : device + ':'))
      gpus.push_back(found.name);
  }
  // A launcher may show each rank only its own GPU.
  return gpus.empty() ? device : gpus[rank.local_index % gpus.size()];
}

}  // namespace hotplan::cli
