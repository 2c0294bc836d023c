// Numbers, texts and blobs as a run of bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hotplan::impl {

using Bytes = std::span<const std::byte>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

class Writer {
 public:
  void raw(Bytes bytes) { out_.insert(out_.end(), bytes.begin(), bytes.end()); }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  void put(Number value) {
    raw(std::as_bytes(std::span(&value, 1)));
  }
  void count(std::size_t value) { put(static_cast<std::uint32_t>(value)); }
  void put(Bytes bytes) {
    count(bytes.size());
    raw(bytes);
  }
  void put(const std::string& text) { put(bytes_of(text)); }

  Bytes bytes() const { return out_; }
  std::vector<std::byte> take() { return std::move(out_); }

 private:
  std::vector<std::byte> out_;
};

/// Past the end it gives zeros and empty values, and is no longer good().
class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  Bytes raw(std::size_t count) {
    good_ = good_ && count <= rest_.size();
    const Bytes taken = rest_.first(good_ ? count : 0);
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  template <class Number>
  Number get() {
    Number value{};
    if (const Bytes bytes = raw(sizeof value); good_)
      std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  std::vector<std::byte> blob() {
    const Bytes bytes = raw(get<std::uint32_t>());
    return {bytes.begin(), bytes.end()};
  }
  std::string text() {
    const Bytes bytes = raw(get<std::uint32_t>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  bool good() const { return good_; }
  Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
  bool good_ = true;
};

}  // namespace hotplan::impl
