// A gemm provider over any BLASLt-like library.
#pragma once

#include <hotplan/ops/gemm.h>
#include <hotplan/sdk/provider.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "blaslt/engine/plan.hpp"
#include "blaslt/engine/recipe.hpp"
#include "blaslt/engine/traits.hpp"
#include "common/support/gemm.hpp"

namespace hotplan::blaslt {

/// What NVIDIA advises for Hopper; earlier GPUs use less.
inline constexpr std::uint64_t kMaxWorkspaceBytes = std::uint64_t{32} << 20;
inline constexpr std::uint32_t kMaxCandidates = 16;

inline constexpr std::array<const hotplan_op_support*, 1> kOps{&support::kGemm};

template <Traits Library>
class Provider final : public sdk::Provider {
 public:
  explicit Provider(int device_index) : sdk::Provider(Library::version()), library_(device_index) {}

  void offer(const sdk::Problem& problem, const sdk::Offers& offers) const override {
    const Matmul matmul = recipe_for(problem).matmul;
    const std::uint32_t wanted = std::clamp<std::uint32_t>(offers.wanted(), 1, kMaxCandidates);
    std::vector<Candidate> candidates = search(matmul, workspace_cap(problem), wanted);
    if (candidates.empty() && wanted < kMaxCandidates) {
      candidates = search(matmul, workspace_cap(problem), kMaxCandidates);
    }
    if (candidates.empty()) {
      throw sdk::Declined("the library has no algorithm for these types, sizes and alignments in " +
                          std::to_string(workspace_cap(problem)) + " bytes of workspace");
    }
    for (const Candidate& candidate : candidates) {
      offers.add(candidate.name, HOTPLAN_GRADE_PREFERRED, HOTPLAN_REACH_BUCKET,
                 std::as_bytes(std::span(&candidate.algorithm, 1)), 0,
                 HOTPLAN_CANDIDATE_SLOW_TO_LOAD);
    }
  }

  std::unique_ptr<sdk::Plan> build(const sdk::BuildRequest& request) const override {
    const Recipe recipe = recipe_for(request.problem);
    const Algorithm algorithm = request.data.empty() ? find(request, recipe) : restore(request);
    const auto workspace_bytes = library_.workspace_for(algorithm, recipe.matmul);
    if (!workspace_bytes) throw sdk::Declined("the library refuses the algorithm for this problem");
    if (*workspace_bytes > workspace_cap(request.problem)) {
      throw sdk::Declined("the algorithm needs " + std::to_string(*workspace_bytes) +
                          " bytes of workspace, and the limit is " +
                          std::to_string(workspace_cap(request.problem)));
    }
    auto plan = std::make_unique<Plan<Library>>(library_, algorithm, recipe, *workspace_bytes);
    if constexpr (Rehearses<Library>) {
      if (request.preload) plan->preload(request.problem);
    }
    return plan;
  }

 private:
  using Algorithm = typename Library::Algorithm;

  struct Candidate {
    std::string name;
    Algorithm algorithm;
  };

  static Recipe recipe_for(const sdk::Problem& problem) {
    const Recipe recipe = make_recipe(problem);
    if (recipe.refusal != nullptr) throw sdk::Declined(recipe.refusal);
    if (const char* const unfused = unfused_part(recipe.steps); unfused && !RunsPasses<Library>) {
      throw sdk::Declined(std::string("the library cannot fuse ") + unfused +
                          ", and this device has no kernel for it yet");
    }
    return recipe;
  }

  static std::uint64_t workspace_cap(const sdk::Problem& problem) {
    return std::min(problem.workspace_limit(), kMaxWorkspaceBytes);
  }

  /// The heuristic's answers that build() would take, each name once.
  std::vector<Candidate> search(const Matmul& matmul, std::uint64_t cap,
                                std::uint32_t count) const {
    std::vector<Candidate> candidates;
    for (const Algorithm& algorithm : library_.heuristic(matmul, cap, count)) {
      const auto workspace_bytes = library_.workspace_for(algorithm, matmul);
      if (!workspace_bytes || *workspace_bytes > cap) continue;
      std::string name = Library::name(algorithm);
      if (std::ranges::find(candidates, name, &Candidate::name) != candidates.end()) continue;
      candidates.push_back({std::move(name), algorithm});
    }
    return candidates;
  }

  Algorithm find(const sdk::BuildRequest& request, const Recipe& recipe) const {
    for (const Candidate& candidate :
         search(recipe.matmul, workspace_cap(request.problem), kMaxCandidates)) {
      if (candidate.name == request.name) return candidate.algorithm;
    }
    throw sdk::Declined("no candidate is named " + std::string(request.name));
  }

  /// The data may come from another process.
  static Algorithm restore(const sdk::BuildRequest& request) {
    Algorithm algorithm{};
    if (request.data.size() != sizeof algorithm) {
      throw sdk::Declined("the candidate's data has " + std::to_string(request.data.size()) +
                          " bytes instead of " + std::to_string(sizeof algorithm));
    }
    std::memcpy(&algorithm, request.data.data(), sizeof algorithm);
    if (Library::name(algorithm) != request.name) {
      throw sdk::Declined("the candidate's data is not that of " + std::string(request.name));
    }
    return algorithm;
  }

  Library library_;
};

}  // namespace hotplan::blaslt
