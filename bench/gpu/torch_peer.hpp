// PyTorch as a peer: torch_peer.py, which the build puts beside the benchmarks.
#pragma once

#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace hotplan::bench {

/// Microseconds for each request, all from one process. The script lists the requests.
inline std::vector<double> torch_times(const std::vector<std::string>& requests) {
  const std::filesystem::path script =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("torch_peer.py");
  std::string command = "python3 '" + script.string() + "'";
  for (const std::string& request : requests) command += " '" + request + "'";
  // NOLINTNEXTLINE(bugprone-command-processor): the words are the benchmark's own.
  FILE* const output = popen(command.c_str(), "r");
  if (output == nullptr) throw std::runtime_error("could not start python3");
  std::vector<double> times;
  for (char line[64]; std::fgets(line, sizeof line, output) != nullptr;) {
    times.push_back(std::stod(line));
  }
  if (pclose(output) != 0 || times.size() != requests.size()) {
    throw std::runtime_error("PyTorch's side failed; python3 needs torch with CUDA");
  }
  return times;
}

}  // namespace hotplan::bench
