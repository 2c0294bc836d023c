#include "mock/script.hpp"

#include <array>
#include <utility>

namespace hotplan::mock {
namespace {

std::array<Script, 3>& scripts() {
  static auto& immortal = *new std::array<Script, 3>;
  return immortal;
}

}  // namespace

void Script::offer(std::vector<Candidate> candidates) {
  const std::scoped_lock lock(mutex_);
  candidates_ = std::move(candidates);
}

std::vector<Candidate> Script::candidates() const {
  const std::scoped_lock lock(mutex_);
  return candidates_;
}

void Script::set_version(std::string version) {
  const std::scoped_lock lock(mutex_);
  version_ = std::move(version);
}

std::string Script::version() const {
  const std::scoped_lock lock(mutex_);
  return version_;
}

void Script::reset() {
  set_version("1.0");
  offer({});
  note([](Record& record) { record = {}; });
}

Record Script::record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

Run Script::last_run() const {
  const std::scoped_lock lock(mutex_);
  return record_.runs.at(record_.runs.size() - 1);
}

void Script::note(const std::function<void(Record&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(record_);
}

Script& script() { return scripts()[0]; }
Script& rival_script() { return scripts()[1]; }
Script& host_script() { return scripts()[2]; }

}  // namespace hotplan::mock
