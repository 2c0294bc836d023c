#pragma once

#include <chrono>

namespace hotplan::bench {

template <class Body>
double seconds_each(int repeats, const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

}  // namespace hotplan::bench
