// Lists of indices, each with an extent and a stride in every operand.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <limits>

namespace hotplan::indices {

template <int Operands>
struct Index {
  std::int64_t extent;
  std::array<std::int64_t, Operands> strides;  ///< 0 in an operand that lacks the index.

  /// Whether this goes on where `inner` ends, in each operand that has a bit in `operands`.
  bool continues(const Index& inner, std::uint32_t operands = ~0U) const {
    for (int operand = 0; operand < Operands; ++operand) {
      if (((operands >> operand) & 1U) != 0 &&
          strides[operand] != inner.strides[operand] * inner.extent) {
        return false;
      }
    }
    return true;
  }
  /// For sorting: an index that the operand lacks is the farthest.
  std::int64_t distance(int operand) const {
    return strides[operand] == 0 ? std::numeric_limits<std::int64_t>::max()
                                 : std::abs(strides[operand]);
  }
};

/// Innermost first. It allocates nothing, since launches make these.
template <int Operands, int Capacity>
class List {
 public:
  using Item = Index<Operands>;

  List() {}  // NOLINT(modernize-use-equals-default): `{}` would clear every item.
  List(const List& other) { *this = other; }
  List& operator=(const List& other) {
    if (this != &other) count_ = static_cast<int>(std::ranges::copy(other, begin()).out - begin());
    return *this;
  }
  ~List() = default;

  int size() const { return count_; }
  bool empty() const { return count_ == 0; }
  Item* begin() { return items_.data(); }
  Item* end() { return items_.data() + count_; }
  const Item* begin() const { return items_.data(); }
  const Item* end() const { return items_.data() + count_; }
  Item& operator[](int at) { return items_[at]; }
  const Item& operator[](int at) const { return items_[at]; }

  void push_back(const Item& item) { items_[count_++] = item; }
  Item remove(int at) {
    const Item removed = items_[at];
    for (--count_; at < count_; ++at) items_[at] = items_[at + 1];
    return removed;
  }
  void move_to_front(int at) {
    for (; at > 0; --at) std::swap(items_[at], items_[at - 1]);
  }

  std::int64_t volume() const {
    std::int64_t product = 1;
    for (const Item& item : *this) product *= item.extent;
    return product;
  }
  /// The position of the index along which the operand is contiguous; -1 if there is none.
  int unit_in(int operand) const {
    for (int at = 0; at < count_; ++at) {
      if (items_[at].strides[operand] == 1) return at;
    }
    return -1;
  }
  /// Of the `number`th combination of the indices.
  std::array<std::int64_t, Operands> offsets(std::int64_t number) const {
    std::array<std::int64_t, Operands> sums{};
    for (int at = 0; at < count_ && number != 0; ++at) {
      const std::int64_t index = at + 1 == count_ ? number : number % items_[at].extent;
      number = at + 1 == count_ ? 0 : number / items_[at].extent;
      for (int operand = 0; operand < Operands; ++operand) {
        sums[operand] += index * items_[at].strides[operand];
      }
    }
    return sums;
  }

  /// Calls `visit(offsets)` for `count` combinations from the `first` on, without a division for
  /// each.
  template <class Visit>
  void walk(std::int64_t first, std::int64_t count, const Visit& visit) const {
    if (empty()) return visit(offsets(0));
    const Item& inner = items_[0];
    for (const std::int64_t end = first + count; first < end;) {
      std::array<std::int64_t, Operands> sums = offsets(first);
      const std::int64_t stop = std::min(end, (first / inner.extent + 1) * inner.extent);
      for (; first < stop; ++first) {
        visit(sums);
        for (int operand = 0; operand < Operands; ++operand)
          sums[operand] += inner.strides[operand];
      }
    }
  }

  /// Keeps the order of equals.
  template <class Key>
  void sort(const Key& key) {
    for (int next = 1; next < count_; ++next) {
      for (int at = next; at > 0 && key(items_[at]) < key(items_[at - 1]); --at) {
        std::swap(items_[at], items_[at - 1]);
      }
    }
  }
  void sort_like(int operand) {
    sort([operand](const Item& item) { return item.distance(operand); });
  }
  /// Merges the neighbours that are one even walk in every operand.
  void fold() {
    for (int at = 1; at < count_;) {
      if (items_[at].continues(items_[at - 1])) {
        items_[at - 1].extent *= remove(at).extent;
      } else {
        ++at;
      }
    }
  }

 private:
  std::array<Item, Capacity> items_;
  int count_ = 0;
};

}  // namespace hotplan::indices
