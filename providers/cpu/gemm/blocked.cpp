// For linear layers and experts. The threads pack as many rows of a as fit the workspace, and then
// share out b's columns, which they stream past those rows.
#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <numeric>
#include <span>
#include <string>

#include "common/thread_scratch.hpp"
#include "cpu/gemm/algorithms.hpp"
#include "cpu/gemm/bf16_instructions.hpp"
#include "cpu/gemm/groups.hpp"
#include "cpu/gemm/row_block.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr std::uint64_t kWorkspaceBytes = 8 << 20;
constexpr std::int64_t kMostBlocks = 128;

/// The blocks that are packed at one time.
class Wave {
 public:
  /// Products that are `alike` are dealt out in a fixed order, so that a thread finds its part of b
  /// in its cache at the next call. Others go to the threads as those come free.
  Wave(std::span<std::byte> workspace, bool alike) : workspace_(workspace), alike_(alike) {}

  /// `peers` products like this one share the threads.
  void add(const Product& product, std::int64_t peers) {
    const std::int64_t most = block_rows(product, peers);
    for (std::int64_t row = 0; row < product.m; row += most) {
      const std::uint64_t bytes = RowBlock::most_bytes(product, std::min(most, product.m - row));
      if (count_ == kMostBlocks || used_ + bytes > workspace_.size()) flush();
      (*blocks_)[count_++] = RowBlock(product, row, most, workspace_.data() + used_);
      used_ += bytes;
    }
  }

  void flush() {
    double cost = 0;
    double elements = 0;
    for (const RowBlock& block : std::span(*blocks_).first(count_)) {
      cost += block.cost();
      elements += static_cast<double>(block.product().m * block.product().k);
    }
    share_out(
        kElementCost * elements, [](const RowBlock& block) { return block.parts(); },
        [](const RowBlock& block, std::int64_t part, std::int64_t /*parts*/) { block.pack(part); });
    const std::int64_t threads = cost < kCostOfWakingThreads ? 1 : available_threads();
    share_out(
        cost, [&](const RowBlock& block) { return column_ranges(block, threads, cost); },
        [](const RowBlock& block, std::int64_t range, std::int64_t ranges) {
          const std::int64_t steps = ceil_div(block.product().n, RowBlock::kColumnStep);
          const auto start = [&](std::int64_t at) {
            return (at * (steps / ranges) + std::min(at, steps % ranges)) * RowBlock::kColumnStep;
          };
          block.multiply(start(range), start(range + 1) - start(range));
        });
    count_ = 0;
    used_ = 0;
  }

 private:
  /// Even blocks that fit the workspace. A thread reads its rows of a and its columns of b, which
  /// is least if they are about as many.
  std::int64_t block_rows(const Product& product, std::int64_t peers) const {
    constexpr std::int64_t kStep = RowBlock::kRowStep;
    if (product.m <= kStep) return product.m;
    const auto fitting =
        static_cast<std::int64_t>(workspace_.size() / RowBlock::most_bytes(product, kStep));
    std::int64_t most = std::min(RowBlock::kMostRows, (fitting + 1) * kStep);
    if (RowBlock::most_bytes(product, std::min(most, product.m)) > workspace_.size())
      most = fitting * kStep;
    const double share = static_cast<double>(peers * product.m) *
                         static_cast<double>(product.n * product.halves()) / available_threads();
    while (most >= 2 * kStep && static_cast<double>(most * most) > 2 * share)
      most = most / (2 * kStep) * kStep;
    return round_up(ceil_div(product.m, ceil_div(product.m, most)), kStep);
  }

  std::int64_t column_ranges(const RowBlock& block, std::int64_t threads, double cost) const {
    constexpr double kTasksForEachThread = 8;
    const std::int64_t n = block.product().n;
    const std::int64_t least = ceil_div(n, block.most_columns());
    const auto by_cost = static_cast<std::int64_t>(block.cost() / cost * kTasksForEachThread *
                                                   static_cast<double>(threads));
    const std::int64_t wanted = alike_ || threads == 1
                                    ? round_up(least, threads / std::gcd(threads, count_))
                                    : std::max(least, by_cost);
    return std::min(wanted, ceil_div(n, RowBlock::kColumnStep));
  }

  /// Calls `task(block, index, count)` for each index below `count_of(block)`.
  template <class Count, class Task>
  void share_out(double cost, const Count& count_of, const Task& task) const {
    std::array<std::int64_t, kMostBlocks + 1> starts;
    starts[0] = 0;
    for (std::int64_t at = 0; at < count_; ++at)
      starts[at + 1] = starts[at] + count_of((*blocks_)[at]);
    const auto run = [&](std::int64_t index) {
      const std::int64_t at =
          std::upper_bound(starts.begin(), starts.begin() + count_, index) - starts.begin() - 1;
      task((*blocks_)[at], index - starts[at], starts[at + 1] - starts[at]);
    };
    const std::int64_t total = starts[count_];
    if (alike_) return parallel_for(total, cost, run);
    std::atomic<std::int64_t> next{0};
    parallel_for(std::min<std::int64_t>(total, available_threads()), cost,
                 [&](std::int64_t /*worker*/) {
                   for (std::int64_t index = next++; index < total; index = next++) run(index);
                 });
  }

  std::span<std::byte> workspace_;
  bool alike_;
  ThreadScratch<std::array<RowBlock, kMostBlocks>> blocks_;
  std::int64_t count_ = 0;
  std::uint64_t used_ = 0;
};

bool is_grouped(const sdk::Problem& problem) { return problem.op() == HOTPLAN_OP_GROUPED_GEMM; }

Product first_product(const sdk::Problem& problem) {
  return is_grouped(problem) ? product_of(problem) : Batch(problem).first();
}

std::uint64_t least_workspace(const Product& product) {
  return RowBlock::most_bytes(product, std::min(product.m, RowBlock::kRowStep));
}

/// For all rows at once, as far as that is of use.
std::uint64_t wanted_workspace(const sdk::Problem& problem) {
  const Product product = first_product(problem);
  const std::int64_t products =
      std::min(kMostBlocks,
               is_grouped(problem) ? problem.size(HOTPLAN_GROUPED_GROUPS) : Batch(problem).count());
  const auto rows = static_cast<double>(product.m + kTileRows) * static_cast<double>(products);
  const double tiles =
      (is_grouped(problem) ? static_cast<double>(product.m + products * kTileRows) : rows) /
      kTileRows;
  const double all = tiles * static_cast<double>(RowBlock::most_bytes(product, kTileRows));
  const auto capped = static_cast<std::uint64_t>(std::min<double>(all, kWorkspaceBytes));
  return std::min(std::max(capped, least_workspace(product)), problem.workspace_limit());
}

class BlockedPlan final : public sdk::Plan {
 public:
  explicit BlockedPlan(std::uint64_t bytes) : bytes_(bytes) {}

  std::uint64_t workspace_bytes() const override { return bytes_; }
  bool accepts(const sdk::Problem& problem) const override {
    return least_workspace(first_product(problem)) <= bytes_;
  }

  void run(const sdk::Launch& launch) const override {
    const bool grouped = is_grouped(launch.problem());
    Wave wave({static_cast<std::byte*>(launch.workspace()), bytes_}, !grouped);
    if (grouped) {
      const Groups groups(launch);
      groups.clear_other_rows();
      const std::int64_t peers = launch.problem().size(HOTPLAN_GROUPED_GROUPS);
      groups.for_each([&](const Product& group) { wave.add(group, std::min(peers, kMostBlocks)); });
    } else {
      const Batch batch(launch);
      for (std::int64_t index = 0; index < batch.count(); ++index)
        wave.add(batch[index], batch.count());
    }
    wave.flush();
  }

 private:
  std::uint64_t bytes_;
};

const char* refusal(const Environment& environment, const sdk::Problem& problem) {
  constexpr std::int64_t kMostDepth = 1 << 17;
  if (problem.size(HOTPLAN_GEMM_K) > kMostDepth) return "is for a k of at most 131072";
  return refuse_empty_sum(environment, problem);
}

/// Against `batched`, which has the same instructions but packs b. Each side's overhead is a share
/// of the time to multiply, measured with AVX512-BF16.
bool beats_packing_b(const Product& p) {
  const auto share = [](double elements, std::int64_t size) {
    return elements / static_cast<double>(size);
  };
  const double of_packing = p.b.row_stride == 1 ? 20 : 10;
  const double ours = share(10, p.n) + share(45, p.k) +
                      (p.b.row_stride == 1 ? 0 : share(8, std::min(p.m, RowBlock::kMostRows)));
  return p.n < kTileRows ||
         ours < share(of_packing, std::min<std::int64_t>(p.m, p.k > 256 ? 64 : 528));
}

/// For a product that the other candidates take too.
sdk::Verdict judge_plain(const Batch& batch) {
  constexpr std::int64_t kLeastDepth = 64;
  constexpr std::int64_t kLargeSide = 256;
  const Product& p = batch.first();
  if (p.k < kLeastDepth || batch.count() > 1)
    return sdk::decline("is for one product with a k of 64 or more");
  bool wins = p.b.row_stride == 1 && std::min(p.n, p.k) >= kLargeSide;
  if (p.a.dtype == HOTPLAN_DTYPE_BF16 && has_bf16_instructions()) {
    wins = beats_packing_b(p);
  } else if (sdk::element_size(p.a.dtype) > 2) {
    // `direct` has the fewest rows, and with many the BLAS's packing costs little.
    wins = wins && p.m > 4 && p.m <= 128;
  }
  return wins ? sdk::preferred() : sdk::adequate();
}

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  const Product product = first_product(problem);
  if (const std::uint64_t bytes = least_workspace(product); bytes > problem.workspace_limit()) {
    return sdk::decline("needs a workspace of " + std::to_string(bytes) + " bytes");
  }
  return is_grouped(problem) || is_extended(product) ? sdk::preferred()
                                                     : judge_plain(Batch(problem));
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  return std::make_unique<BlockedPlan>(wanted_workspace(request.problem));
}

}  // namespace

constinit const Algorithm kBlocked{
    HOTPLAN_OP_GEMM, "blocked", HOTPLAN_REACH_BUCKET, judge, build, &support::kGemmInFull, refusal};
constinit const Algorithm kGroupedBlocked{
    HOTPLAN_OP_GROUPED_GEMM, "blocked", HOTPLAN_REACH_BUCKET, judge, build,
    &support::kGroupedGemm,  refusal};

}  // namespace hotplan::cpu::gemm
