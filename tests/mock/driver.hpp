// The fake devices from the inside, for the mock's own files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/device_table.hpp"
#include "mock/gpu.hpp"

namespace hotplan::mock {

/// Something that must still exist when a kernel runs.
struct Need {
  const char* what;
  std::weak_ptr<const void> lifetime;
};

struct Kernel {
  std::function<void()> body;
  std::vector<Need> needs{};
  double microseconds = 0;
};

struct Recording {
  std::uint64_t id = 0;
  std::vector<Kernel> kernels{};
  std::vector<std::shared_ptr<void>> retained{};
};

struct Queue {
  void push(Kernel kernel);
  /// Runs kernels until this many have run since the queue was made.
  void run_until(std::uint64_t count);
  std::uint64_t pushed() const { return done + pending.size(); }

  std::uint64_t identity = 0;
  bool eager = false;
  std::uint64_t done = 0;
  double microseconds = 0;  ///< Of all the kernels pushed so far.
  std::deque<Kernel> pending{};
  std::shared_ptr<Recording> capture{};
};

struct Block {
  std::shared_ptr<void> memory;
  std::size_t bytes;
  int device;
};

struct Driver {
  /// Throws if the handle is not that of a live stream.
  const std::shared_ptr<Queue>& queue_of(void* stream);
  void* allocate(std::size_t bytes, int device);
  /// Null if the address is in none.
  const Block* block_of(const void* address) const;

  std::vector<std::string> violations;
  Ledger ledger;
  std::string model = kDeviceModel;
  std::size_t allocation_limit = std::numeric_limits<std::size_t>::max();
  std::uint64_t next_id = 1;
  std::map<const void*, Block> blocks;
  /// A handle is the address of an element.
  std::deque<std::shared_ptr<Queue>> streams;
  std::shared_ptr<Queue> null_stream = std::make_shared<Queue>(Queue{.eager = true});
};

/// The one driver, locked while this lives.
class Locked {
 public:
  Locked();
  Driver* operator->() const;

 private:
  std::scoped_lock<std::recursive_mutex> lock_;
};

void violate(std::string rule);
/// A violation unless the thread is between this device's enter() and leave().
void require_scope(int device, const char* action);
device_table::Table& devices();

}  // namespace hotplan::mock
