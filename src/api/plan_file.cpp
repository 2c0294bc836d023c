#include <hotplan/plan_file.hpp>

#include "api/access.hpp"
#include "api/callback.hpp"
#include "core/files.hpp"
#include "planner/file/format.hpp"

namespace hotplan {
namespace {

PlanInfo info_of(const impl::PlanEntry& entry) {
  return {.line = entry.line,
          .covers = entry.role == impl::Role::cover,
          .provider = entry.candidate.provider,
          .candidate = entry.candidate.name,
          .provider_version = entry.provider_version,
          .device_model = entry.device_model,
          .tuned = entry.tuned,
          .seconds = entry.seconds,
          .plan_bytes = entry.plan.size()};
}

}  // namespace

using impl::Access;
using impl::as_errors;

std::vector<std::byte> Prepared::serialize() const {
  return as_errors([&] {
    if (!state_) return impl::encode_plan_file({}, "serialize");
    if (state_->birthplace.inherited()) {
      impl::fail(ErrorCode::forked, "Prepared", "it was made before a fork");
    }
    const std::shared_ptr<impl::Planner> planner = planner_.lock();
    if (!planner) impl::reject("Prepared", "its context is gone, and its plans with it");
    return planner->plan_files_when_idle().save(state_->pinned);
  });
}

void Context::save_file(std::string_view path) {
  as_errors([&] { Access::planner(*this).plan_files_when_idle().save(path); });
}

std::vector<std::byte> Context::save() {
  return as_errors([&] { return Access::planner(*this).plan_files_when_idle().save(); });
}

void Context::load_file(std::string_view path, const detail::Visitor<LoadResult>& visit) {
  as_errors([&] {
    visit(
        Access::planner(*this).load(impl::read_existing_file(path, impl::kMaxPlanFileBytes), path));
  });
}

void Context::load_bytes(std::span<const std::byte> bytes,
                         const detail::Visitor<LoadResult>& visit) {
  as_errors([&] { visit(Access::planner(*this).load(bytes, "load")); });
}

std::uint64_t detail::visit_plan_file(std::string_view path, const Visitor<PlanInfo>& visit) {
  return as_errors([&] {
    const impl::PlanFile file =
        impl::decode_plan_file(impl::read_existing_file(path, impl::kMaxPlanFileBytes), path);
    for (const impl::EntryPtr& entry : file.entries) visit(info_of(*entry));
    return file.damaged;
  });
}

std::uint64_t detail::prune_plan_file(std::string_view path,
                                      const std::function<bool(const PlanInfo&)>& unwanted) {
  std::uint64_t removed = 0;
  impl::Callback is_unwanted(unwanted);
  is_unwanted.as_errors([&] {
    impl::update_file(path, impl::kMaxPlanFileBytes, [&](const auto& old) {
      if (!old) impl::fail(ErrorCode::file_not_found, path, "there is no such file");
      std::vector<impl::EntryPtr> entries = impl::decode_plan_file(*old, path).entries;
      removed =
          std::erase_if(entries, [&](const auto& entry) { return is_unwanted(info_of(*entry)); });
      return impl::encode_plan_file(entries, path);
    });
  });
  return removed;
}

}  // namespace hotplan
