#include "sample/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/fail.hpp"

namespace hotplan::impl {
namespace {

/// The most work and elements for which everything is compared.
constexpr double kCheapFlops = 4e7;
constexpr std::int64_t kCheapElements = 1 << 20;
constexpr std::int64_t kSampledRows = 16;
constexpr std::int64_t kSampledColumns = 32;
constexpr std::int64_t kFarthestRows = 32;

/// Both ends, where tiles are cut short, and random places between.
std::vector<std::int64_t> pick(std::int64_t count, std::int64_t most, Random& random) {
  std::vector<std::int64_t> picked(std::min(count, most));
  std::iota(picked.begin(), picked.end(), 0);
  if (count <= most) return picked;
  for (std::int64_t at = 1; at + 1 < most; ++at) {
    picked[at] = random.between(at * count / most, ((at + 1) * count / most) - 1);
  }
  picked.back() = count - 1;
  return picked;
}

std::string element_name(std::string_view name, RowIndex row, std::int64_t column) {
  std::vector<std::int64_t> index(row.begin(), row.end());
  index.push_back(column);
  return fmt::format("{}{}", name, bracketed(index));
}

struct Difference {
  std::int64_t row;
  std::int64_t column;
  double size;
};

Difference largest_difference(const HostTensor& one, const HostTensor& other, std::int64_t row) {
  constexpr std::int64_t kRun = 64;
  const Layout& layout = one.layout();
  const std::int64_t start = one.offset(Row(layout, row).index());
  const std::int64_t step = column_stride(layout);
  Difference largest{row, 0, 0};
  for (std::int64_t first = 0; first < row_length(layout); first += kRun) {
    const std::int64_t count = std::min(kRun, row_length(layout) - first);
    if (step == 1 && std::memcmp(one.address(start + first), other.address(start + first),
                                 static_cast<std::size_t>(count) * element_bytes(layout)) == 0) {
      continue;
    }
    for (std::int64_t column = first; column < first + count; ++column) {
      const std::int64_t offset = start + (column * step);
      const double size = std::abs(one.load(offset) - other.load(offset));
      if (size > largest.size) largest = {row, column, size};
    }
  }
  return largest;
}

template <class Bits>
bool undo_row(const HostTensor& output, const HostTensor& before, std::int64_t start,
              std::int64_t& column, Bits exponent) {
  const std::int64_t length = row_length(output.layout());
  const std::int64_t step = column_stride(output.layout()) * std::int64_t{sizeof(Bits)};
  std::byte* const written = output.address(start);
  const std::byte* const old = before.address(start);
  for (std::int64_t at = 0; at < length; ++at) {
    Bits bits = 0;
    std::memcpy(&bits, written + (at * step), sizeof bits);
    if ((bits & exponent) == exponent) {
      column = at;
      return false;
    }
    std::memcpy(written + (at * step), old + (at * step), sizeof bits);
  }
  return true;
}

bool undo_row(const HostTensor& output, const HostTensor& before, std::int64_t start,
              std::int64_t& column) {
  switch (dtype(output.layout())) {
    case DType::f16:
      return undo_row<std::uint16_t>(output, before, start, column, 0x7C00);
    case DType::bf16:
      return undo_row<std::uint16_t>(output, before, start, column, 0x7F80);
    case DType::f64:
      return undo_row<std::uint64_t>(output, before, start, column, 0x7FF0000000000000);
    default:
      return undo_row<std::uint32_t>(output, before, start, column, 0x7F800000);
  }
}

}  // namespace

void Comparison::compare(int slot, const HostTensor& output, CheckResult& result) const {
  const Layout& layout = output.layout();
  const std::int64_t elements = element_count(layout);
  const bool all = problem.op->flops(problem) <= kCheapFlops && elements <= kCheapElements;
  result.elements += static_cast<std::uint64_t>(elements);
  Random random(seed);
  for (const std::int64_t number : pick(row_count(layout), all ? elements : kSampledRows, random)) {
    const Row row(layout, number);
    const auto columns = pick(row_length(layout), all ? elements : kSampledColumns, random);
    compare_row(slot, output, row.index(), columns, result);
  }
}

void Comparison::compare_row(int slot, const HostTensor& output, RowIndex row,
                             std::span<const std::int64_t> columns, CheckResult& result) const {
  const std::vector<Expected> expected =
      problem.op->reference().expect(problem, before, scalars, slot, row, columns);
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const auto [wanted, tolerance] = expected[at];
    const double got =
        output.load(output.offset(row) + (columns[at] * column_stride(output.layout())));
    const double error = std::abs(got - wanted);
    ++result.compared;
    if (error > 0.0) result.worst = std::max(result.worst, error / tolerance);
    if (error <= tolerance || !result.failure.empty()) continue;
    result.failure =
        fmt::format("{} is {:.9g} but should be {:.9g} within {:.3g}",
                    element_name(problem.schema->operands[slot].name, row, columns[at]), got,
                    wanted, tolerance);
  }
}

void Comparison::compare_where_unlike(int slot, const HostTensor& output, const HostTensor& other,
                                      CheckResult& result, CheckResult& others_result) const {
  const Layout& layout = output.layout();
  std::vector<Difference> farthest;
  for (std::int64_t number = 0; number < row_count(layout); ++number) {
    const Difference difference = largest_difference(output, other, number);
    if (difference.size == 0) continue;
    farthest.insert(
        std::ranges::upper_bound(farthest, difference.size, std::greater(), &Difference::size),
        difference);
    if (std::ssize(farthest) > kFarthestRows) farthest.pop_back();
  }
  for (const Difference& difference : farthest) {
    const Row row(layout, difference.row);
    compare_row(slot, output, row.index(), {&difference.column, 1}, result);
    compare_row(slot, other, row.index(), {&difference.column, 1}, others_result);
  }
}

void check_written_and_undo(std::string_view name, const HostTensor& output,
                            const HostTensor& before, CheckResult& result) {
  const Layout& layout = output.layout();
  for (std::int64_t number = 0; number < row_count(layout) && result.failure.empty(); ++number) {
    const Row row(layout, number);
    if (std::int64_t column = 0; !undo_row(output, before, output.offset(row.index()), column)) {
      result.failure = fmt::format("{} was not written, or is not finite",
                                   element_name(name, row.index(), column));
    }
  }
}

}  // namespace hotplan::impl
