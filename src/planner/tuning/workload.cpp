#include "planner/tuning/workload.hpp"

#include <map>
#include <set>

#include "planner/bucket_list.hpp"

namespace hotplan::impl {
namespace {

/// With more fixed problems than this, a family's sizes are taken to vary freely.
constexpr std::size_t kMostExact = 32;

struct FamilySeen {
  Sizes first{};
  std::uint32_t varying = 0;
  std::set<KeyWords> problems{};
};

class TaskList {
 public:
  void add(const Problem& member, const std::optional<Rounding>& rounding, std::size_t index) {
    const auto bucket = rounding ? bucket_of(member, *rounding) : std::nullopt;
    const Key key = Key::exact(bucket ? *bucket : member);
    if (!seen_.emplace(words_of(key), bucket.has_value()).second) return;
    tasks_.push_back({StoredKey(key.view()),
                      rounding && bucket ? std::make_shared<const Rounding>(*rounding) : nullptr,
                      index});
  }
  std::vector<Task> take() { return std::move(tasks_); }

 private:
  std::set<std::pair<KeyWords, bool>> seen_;
  std::vector<Task> tasks_;
};

std::map<KeyWords, FamilySeen> families_of_fixed(std::span<const Envelope* const> workload) {
  std::map<KeyWords, FamilySeen> families;
  for (const Envelope* envelope : workload) {
    if (!envelope->fixed()) continue;
    const Problem problem = envelope->largest();
    FamilySeen& family =
        families.try_emplace(words_of(Key::family(problem)), FamilySeen{problem.sizes})
            .first->second;
    if (family.problems.size() <= kMostExact) family.problems.insert(words_of(Key::exact(problem)));
    family.varying |= differing_sizes(family.first, problem);
  }
  return families;
}

}  // namespace

std::vector<Task> list_tasks(std::span<const Envelope* const> workload, std::size_t budget) {
  const std::map<KeyWords, FamilySeen> families = families_of_fixed(workload);
  TaskList tasks;
  for (std::size_t index = 0; index < workload.size(); ++index) {
    const Envelope& envelope = *workload[index];
    if (!envelope.fixed()) {
      for (const Target& target : list_buckets(envelope, budget, std::nullopt).targets) {
        tasks.add(target.member, target.rounding, index);
      }
    } else if (const Problem problem = envelope.largest(); !problem.empty()) {
      const FamilySeen& family = families.at(words_of(Key::family(problem)));
      tasks.add(problem,
                family.problems.size() > kMostExact
                    ? std::optional(learned_rounding(*problem.schema, family.varying))
                    : std::nullopt,
                index);
    }
  }
  return tasks.take();
}

std::vector<Task> list_tasks(std::span<const BucketList> workload) {
  TaskList tasks;
  for (std::size_t index = 0; index < workload.size(); ++index) {
    for (const Target& target : workload[index].targets)
      tasks.add(target.member, target.rounding, index);
  }
  return tasks.take();
}

}  // namespace hotplan::impl
