#pragma once

#include <string_view>

namespace hotplan::impl {

/// Throws `interrupted` if the thread's InterruptScope asks for it. That runs the caller's code,
/// which may call the library, so hold no lock.
void stop_if_interrupted(std::string_view subject);

}  // namespace hotplan::impl
