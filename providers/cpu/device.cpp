#include "cpu/device.hpp"

#include <hotplan/provider.h>

#include <cstring>
#include <fstream>
#include <limits>
#include <new>
#include <stdexcept>
#include <string>

#include "common/huge_pages.hpp"
#include "cpu/simd.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu {
namespace {

constexpr std::align_val_t kAlignment{HOTPLAN_WORKSPACE_ALIGNMENT};

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

[[noreturn]] void no_events() { throw std::runtime_error("the CPU has no events"); }

class Host final : public device_table::Device {
 public:
  std::string model() const override {
    // What tuning finds holds only for the thread count that it ran with.
    const int threads = initial_threads();
    return processor_name() + " (" + to_string(instruction_set()) + ", " + std::to_string(threads) +
           (threads == 1 ? " thread)" : " threads)");
  }
  bool asynchronous() const override { return false; }

  device_table::ThreadState enter(const char* /*range*/) override { return {}; }
  void leave(device_table::ThreadState /*previous*/) noexcept override {}

  bool reaches(const void* /*address*/) override { return true; }
  void* allocate(std::size_t bytes) override {
    // libstdc++ rounds the size up to the alignment without a check for overflow.
    if (bytes > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();
    void* const memory = ::operator new(bytes, kAlignment);
    advise_huge_pages(memory, bytes);
    return memory;
  }
  void release(void* memory) override { ::operator delete(memory, kAlignment); }
  void upload(void* memory, const void* host, std::size_t bytes, void* /*stream*/) override {
    if (bytes != 0) std::memcpy(memory, host, bytes);
  }
  void download(void* host, const void* memory, std::size_t bytes, void* /*stream*/) override {
    if (bytes != 0) std::memcpy(host, memory, bytes);
  }
  void synchronize(void* /*stream*/) override {}

  void* create_stream() override { return nullptr; }
  void destroy_stream(void* /*stream*/) override {}
  std::uint64_t capture_id(void* /*stream*/) override { return 0; }
  std::uint64_t stream_identity(void* /*stream*/, bool /*capturing*/) override { return 0; }
  void retain_in_capture(void* /*stream*/, void (*let_go)(void*), void* object) override {
    let_go(object);
  }

  void* create_event(bool /*timed*/) override { no_events(); }
  void destroy_event(void* /*event*/) override { no_events(); }
  void record_event(void* /*event*/, void* /*stream*/) override { no_events(); }
  bool event_done(void* /*event*/) override { no_events(); }
  void wait_for_event(void* /*event*/) override { no_events(); }
  double seconds_between(void* /*start*/, void* /*stop*/) override { no_events(); }
};

class HostTable final : public device_table::Table {
 public:
  int count() override { return 1; }
  device_table::Device& open(int index) override {
    if (index != 0) throw std::runtime_error("the only CPU device is cpu:0");
    return host_;
  }
  bool driver_loaded() noexcept override { return true; }
  bool hides_from_host(const void* /*address*/) noexcept override { return false; }

 private:
  Host host_;
};

}  // namespace

device_table::Table& host_table() {
  static auto* const table = new HostTable;
  return *table;
}

}  // namespace hotplan::cpu
