// Hazard pointers: a reader keeps a shared object alive without writing to its reference count.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <utility>

#include "runtime/read_mostly_mutex.hpp"

namespace hotplan::impl {

/// Names the shared_ptr from which one reader has borrowed.
template <class T>
class HazardSlot {
 public:
  using Shared = std::shared_ptr<const T>;

  /// Under the shared lock. False if the slot is in use.
  bool claim(const Shared& source) {
    const Shared* none = nullptr;
    return source_.load(std::memory_order_relaxed) == nullptr &&
           source_.compare_exchange_strong(none, &source);
  }
  /// Under the exclusive lock, before any source changes. Gives the reader a reference of its own.
  void take_reference() {
    const Shared* source = source_;
    if (source == nullptr || source == &reference_) return;
    reference_ = *source;
    if (!source_.compare_exchange_strong(source, &reference_)) reference_.reset();
  }
  /// Under no lock.
  void release() {
    const Shared* source = source_;
    if (source == &reference_ || !source_.compare_exchange_strong(source, nullptr))
      drop_reference();
  }

 private:
  [[gnu::cold, gnu::noinline]] void drop_reference() {
    const Shared maybe_last = std::move(reference_);
    source_ = nullptr;
  }

  std::atomic<const Shared*> source_{nullptr};
  Shared reference_;
};

/// Keeps an object alive for the length of one call, through a hazard slot or a reference.
template <class T>
class Borrowed {
 public:
  Borrowed() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands wherever the reference would.
  Borrowed(std::shared_ptr<const T> reference)
      : object_(reference.get()), reference_(std::move(reference)) {}
  Borrowed(const T& object, HazardSlot<T>& claimed) : object_(&object), slot_(&claimed) {}
  Borrowed(Borrowed&& other) noexcept { swap(other); }
  /// What this held is let go with `other`.
  Borrowed& operator=(Borrowed&& other) noexcept {
    swap(other);
    return *this;
  }
  [[gnu::always_inline]] ~Borrowed() {
    if (slot_ != nullptr) slot_->release();
  }

  explicit operator bool() const { return object_ != nullptr; }
  const T* get() const { return object_; }
  const T& operator*() const { return *object_; }
  const T* operator->() const { return object_; }

 private:
  void swap(Borrowed& other) noexcept {
    std::swap(object_, other.object_);
    std::swap(slot_, other.slot_);
    reference_.swap(other.reference_);
  }

  const T* object_ = nullptr;
  HazardSlot<T>* slot_ = nullptr;
  std::shared_ptr<const T> reference_;
};

/// Guards shared_ptrs from which readers borrow. A writer never waits for a borrower: it turns each
/// loan into a reference, so an object still dies as soon as its last user lets go.
template <class T>
class LendingMutex {
 public:
  void lock() {
    mutex_.lock();
    slots_.for_each([](Slots& slots) {
      for (HazardSlot<T>& slot : slots) slot.take_reference();
    });
  }
  void unlock() { mutex_.unlock(); }
  void lock_shared() { mutex_.lock_shared(); }
  void unlock_shared() { mutex_.unlock_shared(); }

  /// Holds the shared lock.
  class Reader {
   public:
    explicit Reader(LendingMutex& owner) : owner_(owner) { owner.mutex_.lock_shared(shard_); }
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader() { owner_.mutex_.unlock_shared(shard_); }

    std::size_t shard() const { return shard_; }
    /// The result may outlive the reader, but not the mutex.
    Borrowed<T> borrow(const std::shared_ptr<const T>& guarded) const {
      if (!guarded) return {};
      for (HazardSlot<T>& slot : owner_.slots_[shard_]) {
        if (slot.claim(guarded)) return {*guarded, slot};
      }
      return guarded;
    }

   private:
    LendingMutex& owner_;
    std::size_t shard_ = this_threads_shard();
  };

 private:
  /// A call holds two at most. The rest are for threads that share the shard.
  using Slots = std::array<HazardSlot<T>, 4>;

  ReadMostlyMutex mutex_;
  Sharded<Slots> slots_;
};

}  // namespace hotplan::impl
