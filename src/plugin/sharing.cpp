#include "plugin/sharing.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "api/access.hpp"
#include "core/process.hpp"

namespace hotplan::impl {
namespace {

/// Only looked at under process_mutex(), so nothing is made or destroyed meanwhile.
struct Shared {
  Birthplace birthplace;
  std::map<std::string, Context, std::less<>> contexts;
  std::map<std::pair<const Planner*, std::string>, std::weak_ptr<const Program>> programs;
};

Shared& shared() {
  static auto* current = new Shared;
  return *current;
}

}  // namespace

Context context_of_process(std::string_view device) {
  std::unique_lock lock(process_mutex());
  Shared& all = shared();
  Shared of_parent;
  if (all.birthplace.inherited()) std::swap(all, of_parent);
  std::optional<Context> known;
  if (const auto found = all.contexts.find(device); found != all.contexts.end()) {
    known = found->second;
  }
  lock.unlock();
  if (known) return *known;

  const Context made({.device = std::string(device)});
  // "auto", "cuda" and "cuda:0" are one device.
  const std::string name = made.device().name;
  const std::scoped_lock again(process_mutex());
  const Context& first = all.contexts.emplace(name, made).first->second;
  return all.contexts.emplace(device, first).first->second;
}

std::shared_ptr<const Program> shared_program(Context context, const Graph& graph) {
  std::pair<const Planner*, std::string> key{&Access::planner(context), graph.to_json()};
  {
    const std::scoped_lock lock(process_mutex());
    if (const auto found = shared().programs.find(key); found != shared().programs.end()) {
      if (auto same = found->second.lock()) return same;
    }
  }
  auto program =
      std::make_shared<const Program>(context.compile(graph, {.workspace = {nullptr, 0}}));
  const std::scoped_lock lock(process_mutex());
  std::erase_if(shared().programs, [](const auto& entry) { return entry.second.expired(); });
  shared().programs[std::move(key)] = program;
  return program;
}

}  // namespace hotplan::impl
