// What the plugins of a process have in common.
#pragma once

#include <hotplan/program.hpp>

#include <memory>
#include <string_view>

namespace hotplan::impl {

Context context_of_process(std::string_view device);

/// The same program for an equal graph, while anyone holds it: a model repeats its layers, and a
/// compile visits thousands of sizes even if it builds nothing. It reserves no workspace.
std::shared_ptr<const Program> shared_program(Context context, const Graph& graph);

}  // namespace hotplan::impl
