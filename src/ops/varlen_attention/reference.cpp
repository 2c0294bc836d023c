#include <limits>
#include <numeric>
#include <optional>

#include "core/overlap.hpp"
#include "ops/attention/row_reference.hpp"
#include "ops/starts.hpp"
#include "ops/varlen_attention/varlen_attention.hpp"

namespace hotplan::impl::varlen {
namespace {

constexpr std::int64_t kMostIndex = std::numeric_limits<std::int32_t>::max() - 8;

std::int64_t index_at(const HostTensor& vector, std::int64_t at) {
  return static_cast<std::int64_t>(vector.load(at * vector.stride(0)));
}

void set_index(const HostTensor& vector, std::int64_t at, std::int64_t value) {
  vector.store(at * vector.stride(0), static_cast<double>(value));
}

/// How many keys the page table has room for, for each sequence.
std::int64_t capacity_of(const Problem& problem) {
  return std::min(problem.sizes[kMostPages], kMostIndex) *
         std::min(problem.sizes[kPageSize], kMostIndex);
}

std::vector<std::int64_t> query_starts(const Problem& problem, const HostOperands& operands) {
  return clamped_starts(operands[kQStarts], problem.sizes[kSequences], problem.sizes[kTokens]);
}

/// A key's place in k and v. Packed keys are in page 0.
struct Slot {
  std::int64_t page;
  std::int64_t row;
};

/// The keys of one sequence.
class Keys {
 public:
  Keys(const Problem& problem, const HostOperands& operands, std::span<const std::int64_t> q_starts,
       std::int64_t sequence)
      : problem_(problem),
        table_(operands[kPageTable]),
        sequence_(sequence),
        length_(capacity_of(problem)) {
    if (!table_) {
      const auto start = [&](std::int64_t at) {
        if (!operands[kKvStarts]) return q_starts[at];
        return std::clamp<std::int64_t>(index_at(operands[kKvStarts], at), 0,
                                        problem.sizes[kKvTokens]);
      };
      first_ = start(sequence);
      length_ = start(sequence + 1) - first_;
    }
    if (operands[kLengths]) length_ = std::min(length_, index_at(operands[kLengths], sequence));
    length_ = std::max<std::int64_t>(length_, 0);
  }

  std::int64_t length() const { return length_; }
  /// Nothing if the key is hidden.
  std::optional<Slot> slot_of(std::int64_t key) const {
    if (!table_) return Slot{0, first_ + key};
    const std::int64_t size = problem_.sizes[kPageSize];
    const auto page =
        static_cast<std::int64_t>(table_.load(table_.offset(std::array{sequence_, key / size})));
    if (page < 0 || page >= problem_.sizes[kPages]) return std::nullopt;
    return Slot{page, key % size};
  }

 private:
  const Problem& problem_;
  const HostTensor& table_;
  std::int64_t sequence_;
  std::int64_t first_ = 0;
  std::int64_t length_;
};

std::int64_t offset_of(const HostTensor& cache, Slot slot, std::int64_t head) {
  return cache.layout().rank == 4 ? cache.offset(std::array{slot.page, slot.row, head})
                                  : cache.offset(std::array{slot.row, head});
}

/// Nothing for a token of no sequence.
std::optional<attention::RowReference> attend(const Problem& problem, const HostOperands& operands,
                                              const Scalars& scalars, std::int64_t token,
                                              std::int64_t head) {
  const std::vector<std::int64_t> starts = query_starts(problem, operands);
  const std::int64_t sequence = std::ranges::upper_bound(starts, token) - starts.begin() - 1;
  if (sequence < 0 || sequence == problem.sizes[kSequences]) return std::nullopt;
  const std::int64_t first = starts[sequence];
  const std::int64_t end = starts[sequence + 1];

  attention::RowReference reference(
      problem, scalars,
      {operands[kQ], operands[kK], operands[kV], operands[kSinks], scalars[HOTPLAN_VARLEN_K_SCALE],
       scalars[HOTPLAN_VARLEN_V_SCALE]},
      head, operands[kQ].offset(std::array{token, head}));
  const Keys keys(problem, operands, starts, sequence);
  const std::int64_t kv_head = head / (problem.sizes[kHeads] / problem.sizes[kKvHeads]);
  const attention::KeyRange band =
      attention::keys_in_band(problem, token - first, end - first, keys.length());
  for (std::int64_t key = band.first; key < band.end; ++key) {
    if (const auto slot = keys.slot_of(key)) {
      reference.add_key(offset_of(operands[kK], *slot, kv_head),
                        offset_of(operands[kV], *slot, kv_head));
    }
  }
  return reference;
}

/// Uneven sequences that leave the last rows over. From 6 sequences on, the first start is not 0,
/// one lies before its predecessor, and the last lies past the end.
void shape_starts(const HostTensor& starts, std::int64_t rows, Random& random) {
  const std::int64_t sequences = starts.layout().sizes[0] - 1;
  const std::int64_t used = std::min(rows - std::min<std::int64_t>(rows / 16, 2), kMostIndex);
  std::vector<std::int64_t> values(sequences + 1, used);
  for (std::int64_t at = 0; at < sequences; ++at)
    values[at] = at == 0 ? 0 : random.between(0, used);
  std::ranges::sort(values);
  if (sequences >= 6) {
    values.front() = std::min<std::int64_t>(values[1], 1);
    values[3] = -5;
    values.back() = used + 7;
  }
  for (std::int64_t at = 0; at <= sequences; ++at) set_index(starts, at, values[at]);
}

/// From the third sequence on, also lengths that must be clamped.
void shape_lengths(const HostTensor& lengths, std::int64_t most, Random& random) {
  for (std::int64_t at = lengths.layout().sizes[0] - 1; at >= 0; --at) {
    const std::array<std::int64_t, 3> notable{most + 5, 0, -3};
    set_index(lengths, at, at >= 2 && at < 5 ? notable[at - 2] : random.between(most / 2, most));
  }
}

/// Scattered pages, which sequences share if there are too few. The second and third sequence each
/// have a page outside the pool.
void shape_page_table(const HostTensor& table, std::int64_t pages, Random& random) {
  const std::int64_t width = table.layout().sizes[1];
  std::vector<std::int64_t> order(std::max<std::int64_t>(pages, 1));
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t at = 1; at < pages; ++at) std::swap(order[at], order[random.between(0, at)]);
  for (std::int64_t sequence = 0; sequence < table.layout().sizes[0]; ++sequence) {
    for (std::int64_t at = 0; at < width; ++at) {
      std::int64_t page = order[((sequence * width) + at) % std::ssize(order)];
      if (at == width / 3 && (sequence == 1 || sequence == 2)) page = sequence == 1 ? -1 : pages;
      table.store(table.offset(std::array{sequence, at}), static_cast<double>(page));
    }
  }
}

void poison_unused_slots(const Problem& problem, const HostOperands& inputs) {
  const std::int64_t rows = problem.sizes[problem.has(kPageTable) ? kPageSize : kKvTokens];
  const std::vector<std::int64_t> starts = query_starts(problem, inputs);
  std::vector<bool> used(problem.sizes[kPages] * rows);
  for (std::int64_t sequence = 0; sequence < problem.sizes[kSequences]; ++sequence) {
    const Keys keys(problem, inputs, starts, sequence);
    for (std::int64_t key = 0; key < keys.length(); ++key) {
      if (const auto slot = keys.slot_of(key)) used[(slot->page * rows) + slot->row] = true;
    }
  }
  for (const HostTensor& cache : {inputs[kK], inputs[kV]}) {
    // An element that two slots share may be unused in only one of them.
    if (overlaps_itself(cache.layout()) != Overlap::no) continue;
    for (std::int64_t at = 0; at < std::ssize(used); ++at) {
      for (std::int64_t head = 0; !used[at] && head < problem.sizes[kKvHeads]; ++head) {
        const std::int64_t first = offset_of(cache, {at / rows, at % rows}, head);
        for (std::int64_t column = 0; column < row_length(cache.layout()); ++column) {
          cache.store(first + (column * cache.stride(-1)),
                      std::numeric_limits<double>::quiet_NaN());
        }
      }
    }
  }
}

class VarlenReference final : public Reference {
 public:
  Scalars sample_scalars(const Problem& problem) const override {
    Scalars scalars = attention::sample_scale_and_softcap(problem.sizes[kDepth]);
    scalars[HOTPLAN_VARLEN_K_SCALE] = 0.75;
    scalars[HOTPLAN_VARLEN_V_SCALE] = 1.5;
    return scalars;
  }

  std::uint32_t shaped_inputs(const Problem& problem) const override {
    std::uint32_t slots = 0;
    for (const int slot : {kQStarts, kKvStarts, kLengths, kPageTable, kK, kV}) {
      if (problem.has(slot)) slots |= HOTPLAN_SLOT(slot);
    }
    return slots;
  }

  void shape_inputs(const Problem& problem, const HostOperands& inputs,
                    Random& random) const override {
    const Sizes& sizes = problem.sizes;
    shape_starts(inputs[kQStarts], sizes[kTokens], random);
    if (inputs[kKvStarts]) shape_starts(inputs[kKvStarts], sizes[kKvTokens], random);
    if (inputs[kPageTable])
      shape_page_table(inputs[kPageTable], std::min(sizes[kPages], kMostIndex), random);
    if (inputs[kLengths]) {
      const std::int64_t most =
          inputs[kPageTable] ? capacity_of(problem)
                             : sizes[kKvTokens] / std::max<std::int64_t>(sizes[kSequences], 1);
      shape_lengths(inputs[kLengths], std::min(most, kMostIndex), random);
    }
    poison_unused_slots(problem, inputs);
  }

  std::vector<Expected> expect(const Problem& problem, const HostOperands& operands,
                               const Scalars& scalars, int output, RowIndex row,
                               std::span<const std::int64_t> columns) const override {
    if (output == kOut) {
      const auto reference = attend(problem, operands, scalars, row[0], row[1]);
      return reference ? reference->out(columns) : std::vector(columns.size(), Expected{0, 0});
    }
    std::vector<Expected> expected;
    for (const std::int64_t head : columns) {
      const auto reference = attend(problem, operands, scalars, row[0], head);
      expected.push_back(reference ? reference->lse()
                                   : Expected{-std::numeric_limits<double>::infinity(), 0});
    }
    return expected;
  }

  std::vector<std::string> conformance_cases() const override { return cases(); }
};

}  // namespace

const Reference& reference() {
  static const Reference& immortal = *new VarlenReference;
  return immortal;
}

}  // namespace hotplan::impl::varlen
