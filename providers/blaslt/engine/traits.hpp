// What the engine needs of a vendor's library.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "blaslt/engine/matmul.hpp"

namespace hotplan::blaslt {

/// Enqueues work on a stream that will never run it. `memory` is device memory in name only.
using Rehearsal = std::function<void(void* stream, std::byte* memory)>;

/// A trait set is a cheap, copyable handle to the library on one device, for any number of threads.
/// A library that needs a handle for each stream picks it in launch().
template <class Library>
concept Traits =
    std::is_trivially_copyable_v<typename Library::Algorithm> &&
    std::constructible_from<Library, int> &&
    std::constructible_from<typename Library::Descriptors, Matmul> &&
    requires(const Library library, const typename Library::Algorithm algorithm,
             const typename Library::Descriptors descriptors, Matmul matmul, std::uint64_t bytes,
             std::uint32_t count, MatmulArguments arguments, void* stream) {
      { Library::version() } -> std::convertible_to<std::string>;
      // Made from the algorithm's configuration, so that it is the same in every
      // process.
      { Library::name(algorithm) } -> std::convertible_to<std::string>;
      // At most `count` algorithms within `bytes` of workspace, best first.
      {
        library.heuristic(matmul, bytes, count)
      } -> std::same_as<std::vector<typename Library::Algorithm>>;
      // The workspace that the algorithm needs for the matmul; nothing if it cannot
      // run it.
      { library.workspace_for(algorithm, matmul) } -> std::same_as<std::optional<std::uint64_t>>;
      // Leaves the descriptors as they are: other threads are using them.
      library.launch(algorithm, descriptors, arguments, stream);
    };

/// Without this, what the library cannot fuse is declined.
template <class Library>
concept RunsPasses =
    requires(const Library library, Pass pass, void* stream) { library.launch(pass, stream); };

/// Loads the kernels that the rehearsal launches, giving it `bytes` of aligned memory. Without
/// this, a kernel loads at its first launch.
template <class Library>
concept Rehearses = requires(const Library library, std::uint64_t bytes, Rehearsal rehearsal) {
  library.rehearse(bytes, rehearsal);
};

}  // namespace hotplan::blaslt
