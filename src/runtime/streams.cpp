#include "runtime/streams.hpp"

#include <shared_mutex>

#include "core/log.hpp"

namespace hotplan::impl {
namespace {

/// With more slots than this, a new one first frees those whose work is done, idle or not.
constexpr std::size_t kManySlots = 64;
/// A stream that is never idle lets go of its plans in batches of this many.
constexpr std::size_t kMostHeld = 64;
/// The key of the CPU's one reservation.
constexpr std::uint64_t kEverySlot = 0;

}  // namespace

Streams::~Streams() {
  if (exiting()) return;
  try {
    const DeviceScope scope(device_, "hotplan close");
    for (const auto& [identity, slot] : slots_) {
      if (slot->last_launch) device_.wait_for_event(slot->last_launch->get());
    }
    for (const Retired& retired : retired_) device_.wait_for_event(retired.passed->get());
  } catch (const std::exception& error) {
    log(LogLevel::warning, "could not wait for work in flight: {}", error.what());
  }
}

Streams::Lease Streams::try_lease(std::uint64_t identity) {
  const std::shared_lock lock(mutex_);
  const auto found = slots_.find(identity);
  if (found == slots_.end()) return {};
  std::unique_lock free(found->second->mutex, std::try_to_lock);
  return free ? Lease{.slot = found->second.get(), .lock = std::move(free)} : Lease();
}

Streams::Lease Streams::lease_any() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, slot] : slots_) {
    if (std::unique_lock free(slot->mutex, std::try_to_lock); free) {
      last_borrowed_.local() = identity;
      return {.slot = slot.get(), .lock = std::move(free)};
    }
  }
  last_borrowed_.local() = slots_made_;
  Slot& slot = *slots_.emplace(slots_made_++, std::make_shared<Slot>()).first->second;
  return {.slot = &slot, .lock = std::unique_lock(slot.mutex, std::try_to_lock), .fresh = true};
}

Streams::Lease Streams::lease(void* stream) {
  const bool own = device_.asynchronous();
  // Threads that go back to the slot they had last soon have one each, and stop colliding.
  const std::uint64_t identity =
      own ? device_.stream_identity(stream, false) : last_borrowed_.local().load();
  if (Lease leased = try_lease(identity); leased.slot != nullptr) return leased;
  Lease leased = own ? lease_own(identity) : lease_any();
  if (leased.fresh) on_new_slot_();
  return leased;
}

Streams::Lease Streams::lease_own(std::uint64_t identity) {
  for (;;) {
    Lease lease;
    std::unique_lock lock(mutex_);
    if (slots_.size() >= kManySlots && !slots_.contains(identity)) {
      lock.unlock();
      reclaim(Clock::duration::zero(), Reserved::stay);
      lock.lock();
    }
    auto found = slots_.find(identity);
    lease.fresh = found == slots_.end();
    if (lease.fresh) found = slots_.emplace(identity, std::make_shared<Slot>()).first;
    lease.waited_for = found->second;
    lease.slot = lease.waited_for.get();
    lock.unlock();
    lease.lock = std::unique_lock(lease.slot->mutex);
    if (!lease.slot->reclaimed) return lease;
  }
}

void Streams::retire(Slot& slot) {
  if (!slot.last_launch) {
    slot.resources.used = {};
    return;
  }
  // Launches before this event also used the current workspace. The slot may get no later event, so
  // this one must keep that workspace alive too.
  if (slot.resources.scratch) slot.resources.used.add(slot.resources.scratch);
  const std::scoped_lock lock(mutex_);
  Retired& retired = retired_.emplace_back();
  retired.passed = std::move(slot.last_launch);
  retired.objects = std::exchange(slot.resources.used, {});
}

void* Streams::grow(Slot& slot, std::uint64_t bytes) {
  const Scratch* const before = slot.resources.scratch.get();
  void* const memory = slot.resources.workspace(device_, bytes, meter_);
  if (before != nullptr && before != slot.resources.scratch.get()) retire(slot);
  slot.last_used = Clock::now();
  return memory;
}

void Streams::record_launch(Slot& slot, void* stream) {
  if (slot.last_launch) device_.record_event(slot.last_launch->get(), stream);
}

void Streams::use(void* stream, std::uint64_t bytes, const Enqueue& enqueue) {
  const Lease leased = lease(stream);
  Slot& slot = *leased.slot;
  if (slot.resources.used.size() >= kMostHeld) retire(slot);
  void* const memory = grow(slot, bytes);
  if (device_.asynchronous() && !slot.last_launch)
    slot.last_launch = std::make_unique<Event>(device_);
  try {
    enqueue(memory, slot.resources.used);
  } catch (...) {
    record_launch(slot, stream);  // Some of its kernels may be in flight.
    throw;
  }
  record_launch(slot, stream);
}

Reservation Streams::reserve(void* stream, std::uint64_t bytes) {
  const bool own = device_.asynchronous();
  const std::uint64_t identity = own ? device_.stream_identity(stream, false) : kEverySlot;
  Reservation reservation;
  {
    const std::scoped_lock lock(mutex_);
    std::weak_ptr<const void>& held = reservations_[identity];
    reservation = held.lock();
    if (!reservation) held = reservation = std::make_shared<const bool>();
  }
  if (own) grow(*lease(stream).slot, bytes);
  return reservation;
}

bool Streams::reclaim(Clock::duration idle, Reserved reserved) {
  const DeviceScope scope(device_, "hotplan reclaim");
  // Freed after the lock is gone, since freeing can be slow.
  std::vector<std::shared_ptr<Slot>> freed_slots;
  std::vector<Retired> freed_objects;
  const std::scoped_lock lock(mutex_);
  for (auto at = retired_.begin(); at != retired_.end();) {
    if (device_.event_done(at->passed->get())) {
      freed_objects.push_back(std::move(*at));
      at = retired_.erase(at);
    } else {
      ++at;
    }
  }
  std::erase_if(reservations_, [](const auto& entry) { return entry.second.expired(); });
  std::erase_if(slots_, [&](const auto& entry) {
    Slot& slot = *entry.second;
    const std::unique_lock free(slot.mutex, std::try_to_lock);
    if (!free || (slot.last_launch && !device_.event_done(slot.last_launch->get()))) return false;
    if (slot.resources.used.size() != 0) {
      freed_objects.emplace_back().objects = slot.resources.used;
      slot.resources.used.clear();
    }
    const bool stays = reserved == Reserved::stay &&
                       reservations_.contains(device_.asynchronous() ? entry.first : kEverySlot);
    if (stays || Clock::now() - slot.last_used < idle) return false;
    freed_slots.push_back(entry.second);
    slot.reclaimed = true;
    return true;
  });
  return !slots_.empty() || !retired_.empty();
}

}  // namespace hotplan::impl
