// Launches the reduction kernel: once, or a second time on the partial results of a split.
#include <algorithm>
#include <cstddef>

#include "common/cuda/launch.cuh"
#include "cuda/elementwise/algorithms.hpp"
#include "cuda/reduce/kernel.cuh"
#include "cuda/reduce/launch.hpp"

namespace hotplan::cuda::reduce {
namespace {

using reduction::Index;
using reduction::Indices;
using reduction::Reduction;

template <class Offset>
using Kernel = void (*)(Arguments<Offset>);

/// With 64-bit offsets there are no vectors, and the kernel for products takes one input too.
template <class Offset>
Kernel<Offset> kernel_for(bool wide, bool complex, Form form, int width) {
  return with_number_type<AlignedComplex>(wide, complex, [&]<class Number>(Number /*type*/) {
    constexpr bool kLarge = sizeof(Offset) > sizeof(int);
    const auto of_form = [&]<Form TheForm>() -> Kernel<Offset> {
      if (width > 1)
        return reduce_terms < Number, kLarge ? 1 : kVectorWidth<Number>, TheForm, Offset > ;
      return reduce_terms<Number, 1, TheForm, Offset>;
    };
    if constexpr (!kIsComplex<Number>) {
      if (form == Form::argmax) return of_form.template operator()<Form::argmax>();
    }
    if constexpr (!kLarge) {
      if (sizeof(Number) == 4 && form == Form::one_input && (width == 2 || width == 8)) {
        return width == 2 ? reduce_terms<float, 2, Form::one_input, int>
                          : reduce_terms<float, 8, Form::one_input, int>;
      }
      if (form == Form::one_input) return of_form.template operator()<Form::one_input>();
    }
    return of_form.template operator()<Form::products>();
  });
}

Form form_of(const Reduction& reduction) {
  if (reduction.op == HOTPLAN_REDUCTION_ARGMAX) return Form::argmax;
  return reduction.operands[kY] ? Form::products : Form::one_input;
}

struct Split {
  std::int32_t* positions = nullptr;
  std::int64_t stride = 0;
  bool pdl = false;  ///< Whether this launch may start during the one before.
};

template <class Offset>
void launch_as(const Reduction& reduction, const Schedule& schedule, Split split, void* stream) {
  using Count = std::make_unsigned_t<Offset>;
  const Indices& leading = schedule.vectors_are_kept ? schedule.kept : schedule.reduced;
  Arguments<Offset> args{.operands = {},
                         .alpha = reduction.alpha,
                         .beta = reduction.beta,
                         .split_positions = split.positions,
                         .split_stride = static_cast<Offset>(split.stride),
                         .positions = static_cast<Count>(schedule.positions),
                         .terms = static_cast<Count>(schedule.terms),
                         .terms_per_split = static_cast<Count>(schedule.terms_per_split),
                         .op = reduction.op,
                         .low_bits = schedule.low_bits,
                         .kept_bits = schedule.kept_bits,
                         .kept_rank = schedule.kept.size(),
                         .rank = 0,
                         .vectors_are_kept = schedule.vectors_are_kept,
                         .broadcasts_y = schedule.width > 1 && leading[0].strides[kY] == 0,
                         .conjugates = {reduction.conjugates[kX], reduction.conjugates[kY]},
                         .dimensions = {}};
  std::ranges::copy(reduction.operands, args.operands);
  for (const Indices* list : {&schedule.kept, &schedule.reduced}) {
    for (const Index& index : *list) {
      auto& dimension = args.dimensions[args.rank++];
      dimension.extent = decltype(dimension.extent)(std::max<std::int64_t>(index.extent, 1));
      std::ranges::transform(index.strides, dimension.strides,
                             [](std::int64_t stride) { return static_cast<Offset>(stride); });
    }
  }
  args.rank = std::max(args.rank, args.kept_rank + 1);
  launch_kernel(
      kernel_for<Offset>(reduction.wide(), reduction.complex(), form_of(reduction), schedule.width),
      dim3(schedule.blocks(), schedule.splits), kThreads, stream, args, 0,
      LaunchOptions{.pdl = split.pdl});
}

void launch(const Reduction& reduction, const Schedule& schedule, Split split, void* stream) {
  if (schedule.large) return launch_as<std::int64_t>(reduction, schedule, split, stream);
  launch_as<int>(reduction, schedule, split, stream);
}

class ReductionPlan final : public sdk::Plan {
 public:
  ReductionPlan(int multiprocessors, std::uint64_t workspace)
      : multiprocessors_(multiprocessors),
        workspace_(workspace),
        pdl_(workspace > 0 && supports_pdl(kernel_for<int>(false, false, Form::one_input, 4))) {}

  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }
  std::uint64_t workspace_bytes() const override { return workspace_; }

  void run(const sdk::Launch& call) const override {
    const Reduction reduction(call);
    if (reduction.is_elementwise()) return elementwise::run_map(reduction.as_map(), call.stream());
    const Schedule schedule(reduction, multiprocessors_, workspace_);
    if (schedule.splits == 1) return launch(reduction, schedule, {}, call.stream());
    run_split(reduction, schedule, call);
  }

 private:
  /// The partial results lie densely in the workspace, one split after the other.
  void run_split(const Reduction& whole, Schedule schedule, const sdk::Launch& call) const {
    const mapping::Operand partials{
        call.workspace(),
        with_number_type<AlignedComplex>(whole.wide(), whole.complex(),
                                         []<class Number>(Number) { return sdk::kTypeOf<Number>; }),
        16};
    const std::int64_t elements = whole.kept.volume();
    Split split{nullptr, elements};
    if (whole.op == HOTPLAN_REDUCTION_ARGMAX) {
      split.positions = reinterpret_cast<std::int32_t*>(
          static_cast<std::byte*>(partials.data) + elements * schedule.splits * partials.bytes());
    }

    Reduction second = whole;
    second.operands[kX] = partials;
    second.operands[kY] = {};
    second.reduced = {};
    second.reduced.push_back({schedule.splits, {elements, 0, 0, 0}});
    std::int64_t stride = 1;
    for (int at = 0; at < whole.kept.size(); stride *= whole.kept[at++].extent) {
      schedule.kept[at].strides[kOut] =
          at == 0 && schedule.vectors_are_kept ? schedule.width : stride;
      second.kept[at].strides[kX] = stride;
      second.kept[at].strides[kY] = 0;
      if (split.positions != nullptr) second.kept[at].strides[kC] = stride;
    }

    Reduction first = whole;
    first.operands[kC] = {};
    first.operands[kOut] = partials;
    first.alpha = 1;
    launch(first, schedule, split, call.stream());
    split.pdl = pdl_;
    launch(second, Schedule(second, multiprocessors_, 0), split, call.stream());
  }

  int multiprocessors_;
  std::uint64_t workspace_;
  bool pdl_;
};

void load_kernels(bool wide, bool complex) {
  elementwise::load_map_kernels(wide, complex);
  for (const Form form : {Form::one_input, Form::products, Form::argmax}) {
    for (const int width : {1, 2, 4, 8}) load_kernel(kernel_for<int>(wide, complex, form, width));
    load_kernel(kernel_for<std::int64_t>(wide, complex, form, 1));
  }
}

}  // namespace

std::unique_ptr<sdk::Plan> make_plan(const Environment& environment,
                                     const sdk::BuildRequest& request, std::uint64_t workspace,
                                     bool every_type) {
  if (request.preload && every_type) {
    for (int kind = 0; kind < 4; ++kind) load_kernels(kind % 2 != 0, kind >= 2);
  } else if (request.preload) {
    const Reduction reduction(request.problem);
    load_kernels(reduction.wide(), reduction.complex());
  }
  return std::make_unique<ReductionPlan>(environment.multiprocessors, workspace);
}

}  // namespace hotplan::cuda::reduce
