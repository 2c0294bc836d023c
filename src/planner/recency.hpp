// When each cache entry was last used, kept so that a use writes only to its thread's shard.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/sharded.hpp"

namespace hotplan::impl {

/// Each shard has a logical clock, and a change of the cache moves them all past the latest. So the
/// order is exact within a thread and across changes. Between two changes, the uses of a busier
/// thread count as later.
class Recency {
  using Time = std::atomic<std::uint64_t>;
  static constexpr std::size_t kColumns = kFalseSharingBytes / sizeof(Time);
  /// A row for each shard and a column for each entry. It lives as long as one of its entries.
  using Page = Sharded<std::array<Time, kColumns>>;

 public:
  /// One entry's times of use.
  class Mark {
   public:
    /// Under the exclusive lock. 0 if it was never used.
    std::uint64_t last_use() const {
      std::uint64_t last = 0;
      page_->for_each([&](const auto& row) { last = std::max(last, row[column_].load(kRelaxed)); });
      return last;
    }

   private:
    friend class Recency;
    Mark(std::shared_ptr<Page> page, std::size_t column)
        : page_(std::move(page)), column_(column) {}

    std::shared_ptr<Page> page_;
    std::size_t column_;
  };

  /// Under either lock.
  void note_use(const Mark& mark, std::size_t shard = this_threads_shard()) {
    Time& clock = clocks_[shard];
    const std::uint64_t now = std::max(clock.load(kRelaxed), last_change_) + 1;
    clock.store(now, kRelaxed);
    (*mark.page_)[shard][mark.column_].store(now, kRelaxed);
  }

  /// These two are for use under the exclusive lock.
  Mark new_mark() {
    if (columns_taken_ == kColumns) {
      page_ = std::make_shared<Page>();
      columns_taken_ = 0;
    }
    return {page_, columns_taken_++};
  }
  /// A time after every use so far, and before every later one.
  std::uint64_t note_change() {
    clocks_.for_each(
        [&](const Time& clock) { last_change_ = std::max(last_change_, clock.load(kRelaxed)); });
    return ++last_change_;
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  Sharded<Time> clocks_;
  std::uint64_t last_change_ = 0;
  std::shared_ptr<Page> page_;
  std::size_t columns_taken_ = kColumns;
};

}  // namespace hotplan::impl
