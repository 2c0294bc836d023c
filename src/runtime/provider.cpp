#include "runtime/provider.hpp"

#include <algorithm>

namespace hotplan::impl {

void rank(std::vector<Candidate>& candidates) {
  std::ranges::stable_sort(candidates, {}, &Candidate::grade);
  for (auto first = candidates.begin(); first != candidates.end();) {
    const auto last = std::find_if(first, candidates.end(), [&](const Candidate& one) {
      return one.estimate == 0 || one.grade != first->grade;
    });
    std::ranges::stable_sort(first, last, {}, &Candidate::estimate);
    first = last == first ? last + 1 : last;
  }
}

PlanPtr Provider::build_general(const Problem& example, bool preload) const {
  if (!objection(example).empty()) return nullptr;
  const Candidate general{
      .provider = name_, .name = device_table::kGeneralCandidate, .reach = Reach::family};
  return build(example, general, preload, {});
}

}  // namespace hotplan::impl
