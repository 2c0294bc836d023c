#include <hotplan/ops/batch_norm.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <string>

#include "common/device_table.hpp"
#include "cuda/batch_norm/algorithms.hpp"
#include "cuda/batch_norm/launches.hpp"

namespace hotplan::cuda::batch_norm {
namespace {

Image read_image(const sdk::Launch& launch, std::uint32_t slot) {
  const hotplan_layout& layout = launch.problem().operand(slot);
  Image image{launch.buffer(slot), layout.strides[1], {layout.strides[0]}};
  std::copy_n(layout.strides + 2, layout.rank - 2, image.position_strides + 1);
  return image;
}

Arguments read_arguments(const sdk::Launch& launch) {
  const hotplan_layout& x = launch.problem().operand(HOTPLAN_BATCH_NORM_X);
  Arguments args{.x = read_image(launch, HOTPLAN_BATCH_NORM_X),
                 .out = read_image(launch, HOTPLAN_BATCH_NORM_OUT),
                 .mean = read_parameter(launch, HOTPLAN_BATCH_NORM_RUNNING_MEAN),
                 .variance = read_parameter(launch, HOTPLAN_BATCH_NORM_RUNNING_VAR),
                 .weight = read_parameter(launch, HOTPLAN_BATCH_NORM_WEIGHT),
                 .bias = read_parameter(launch, HOTPLAN_BATCH_NORM_BIAS),
                 .position_sizes = {x.sizes[0]},
                 .positions = x.sizes[0],
                 .channels = x.sizes[1],
                 .position_rank = x.rank - 1,
                 .dtype = x.dtype,
                 .epsilon = static_cast<float>(launch.scalar(HOTPLAN_BATCH_NORM_EPSILON)),
                 .momentum = static_cast<float>(launch.scalar(HOTPLAN_BATCH_NORM_MOMENTUM))};
  for (int dim = 2; dim < x.rank; ++dim)
    args.positions *= args.position_sizes[dim - 1] = x.sizes[dim];
  return args;
}

bool trains(const sdk::Problem& problem) {
  return problem.option(HOTPLAN_BATCH_NORM_TRAINING) != 0;
}

void preload(const sdk::BuildRequest& request) {
  if (!request.preload) return;
  load_normalize_kernels();
  load_train_kernels();
}

class General final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }
  void run(const sdk::Launch& launch) const override {
    (trains(launch.problem()) ? train_by_channel : normalize)(read_arguments(launch),
                                                              launch.stream());
  }
};

class Split final : public sdk::Plan {
 public:
  Split(const Environment& environment, const sdk::Problem& problem)
      : blocks_(8 * std::int64_t{environment.multiprocessors}),
        channels_(problem.size(HOTPLAN_BATCH_NORM_CHANNELS)),
        // A block has at most 32 channels.
        splits_(std::min(blocks_, 1 + (32 * blocks_ / channels_))) {}

  std::uint64_t workspace_bytes() const override { return workspace_for(channels_, splits_); }
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }
  void run(const sdk::Launch& launch) const override {
    const Arguments args = read_arguments(launch);
    const std::int64_t splits = std::min(splits_, most_splits(args, blocks_));
    // Three launches pay off, even unsplit, once the quicker last pass has enough to do.
    if (splits == 1 && args.positions * args.channels < 1 << 22)
      return train_by_channel(args, launch.stream());
    train_in_splits(args, splits, launch.workspace(), launch.stream());
  }

 private:
  std::int64_t blocks_;
  std::int64_t channels_;
  std::int64_t splits_;
};

const char* refuse_split(const Environment& /*environment*/, const sdk::Problem& problem) {
  if (!trains(problem)) return "it is for training";
  // Its kernels may need a block for each channel, and do not stride over a grid that is too small.
  return problem.size(HOTPLAN_BATCH_NORM_CHANNELS) > std::numeric_limits<std::int32_t>::max()
             ? "it has 2^31 channels or more"
             : nullptr;
}

sdk::Verdict judge_split(const Environment& environment, const sdk::Problem& problem) {
  const std::uint64_t bytes = Split(environment, problem).workspace_bytes();
  return bytes <= problem.workspace_limit()
             ? sdk::preferred()
             : sdk::decline("it needs a workspace of " + std::to_string(bytes) + " bytes");
}

std::unique_ptr<sdk::Plan> build_split(const Environment& environment,
                                       const sdk::BuildRequest& request) {
  preload(request);
  return std::make_unique<Split>(environment, request.problem);
}

sdk::Verdict judge_general(const Environment& /*environment*/, const sdk::Problem& problem) {
  return trains(problem) ? sdk::adequate() : sdk::preferred();
}

std::unique_ptr<sdk::Plan> build_general(const Environment& /*environment*/,
                                         const sdk::BuildRequest& request) {
  preload(request);
  return std::make_unique<General>();
}

}  // namespace

const Algorithm kSplit{HOTPLAN_OP_BATCH_NORM, "split",     HOTPLAN_REACH_FAMILY,
                       judge_split,           build_split, &support::kBatchNorm,
                       refuse_split};
const Algorithm kGeneral{HOTPLAN_OP_BATCH_NORM, device_table::kGeneralCandidate,
                         HOTPLAN_REACH_FAMILY,  judge_general,
                         build_general,         &support::kBatchNorm};

}  // namespace hotplan::cuda::batch_norm
