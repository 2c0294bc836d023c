#include "planner/recorder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <shared_mutex>

#include "core/fail.hpp"
#include "core/line.hpp"
#include "core/log.hpp"

namespace hotplan::impl {
namespace {

constexpr const char* kVariable = "HOTPLAN_RECORD";
/// What `hotplan tune` reads.
constexpr std::size_t kMostBytes = std::size_t{16} << 20;

std::uint64_t hash_of(std::string_view line) { return hash_bytes(std::as_bytes(std::span(line))); }

}  // namespace

std::unique_ptr<Recorder> Recorder::from_environment() {
  const char* const path = secure_getenv(kVariable);
  return path == nullptr || *path == '\0' ? nullptr : std::make_unique<Recorder>(path);
}

Recorder::Recorder(std::string path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666)) {
  if (!file_) fail_with_errno(fmt::format("{}={}", kVariable, path_), "cannot write it");
}

bool Recorder::catch_up() {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode)) return true;
  const std::size_t size = std::min(static_cast<std::size_t>(status.st_size), kMostBytes);
  if (size <= bytes_read_) return true;
  std::string text(size - bytes_read_, '\0');
  const ssize_t got = pread(file_.get(), text.data(), text.size(), static_cast<off_t>(bytes_read_));
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  bytes_read_ += text.size();
  for (const std::string_view line : split(text, "\n")) lines_.insert(hash_of(line));
  return text.empty() || text.back() == '\n';
}

void Recorder::append(std::string line) {
  const bool after_whole_line = catch_up();
  const bool fresh = lines_.insert(hash_of(line)).second;
  if (!fresh && after_whole_line) return;
  line = fmt::format("{}{}{}", after_whole_line ? "" : "\n", fresh ? line : "", fresh ? "\n" : "");
  if (bytes_read_ + line.size() > kMostBytes || lines_.size() > kMostBytes / 16) {
    log(LogLevel::warning, "{}: recording stops at {} MiB", path_, kMostBytes >> 20);
  } else if (write(file_.get(), line.data(), line.size()) != std::ssize(line)) {
    log(LogLevel::warning, "{}: recording stops, since it cannot be written", path_);
  } else {
    return;
  }
  stopped_ = true;
}

void Recorder::note(const Problem& problem, KeyView key) {
  if (const std::shared_lock lock(mutex_); stopped_ || keys_.contains(key.hash)) return;
  const std::scoped_lock lock(mutex_);
  if (!stopped_ && keys_.insert(key.hash).second) append(to_line(problem));
}

void Recorder::note(const Envelope& envelope) {
  const std::scoped_lock lock(mutex_);
  if (!stopped_) append(to_line(envelope));
}

}  // namespace hotplan::impl
