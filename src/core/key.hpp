// A problem, its family or its kind as a flat run of words, which is hashed and compared whole.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "core/problem.hpp"

namespace hotplan::impl {

template <class... Fields>
std::uint64_t pack_bytes(Fields... fields) {
  static_assert(sizeof...(fields) <= sizeof(std::uint64_t));
  std::uint64_t word = 0;
  ((word = (word << 8U) | static_cast<std::uint8_t>(fields)), ...);
  return word;
}

/// Hands over the text eight bytes at a time, the last ones padded with zeros.
template <class Take>
void for_each_word(std::string_view text, const Take& take) {
  for (std::size_t at = 0; at < text.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &text[at], std::min(sizeof word, text.size() - at));
    take(word);
  }
}

struct KeyView {
  std::uint64_t hash;
  std::span<const std::uint64_t> words;

  bool operator==(const KeyView& other) const {
    return hash == other.hash && words.size() == other.words.size() &&
           std::memcmp(words.data(), other.words.data(), words.size_bytes()) == 0;
  }
};

struct KeyHash {
  std::size_t operator()(const KeyView& key) const noexcept { return key.hash; }
};

/// Lives on the stack.
class Key {
 public:
  static Key exact(const Problem& problem) { return {problem, Scope::exact}; }
  /// Leaves out the roundable sizes, and reduces strides to their order and alignment.
  static Key family(const Problem& problem) { return {problem, Scope::family}; }
  /// Leaves out all sizes, and all of an operand but its type.
  static Key kind(const Problem& problem) { return {problem, Scope::kind}; }

  KeyView view() const { return {hash_, {words_.data(), count_}}; }

 private:
  static constexpr std::size_t kCapacity = 3 + kMaxSizes + kMaxOptions + kMaxScalars +
                                           (kMaxOperands * (1 + kMaxRank)) + (Use::kCapacity / 8) +
                                           1;

  enum class Scope : std::uint8_t { exact, family, kind };

  Key(const Problem& problem, Scope scope);

  std::uint64_t hash_;
  std::size_t count_;
  std::array<std::uint64_t, kCapacity> words_;
};

/// Lives on the heap. A view of it outlasts a move.
class StoredKey {
 public:
  explicit StoredKey(KeyView key) : hash_(key.hash), words_(key.words.begin(), key.words.end()) {}

  KeyView view() const { return {hash_, words_}; }

 private:
  std::uint64_t hash_;
  std::vector<std::uint64_t> words_;
};

/// A key that ordered containers can hold.
using KeyWords = std::vector<std::uint64_t>;

inline KeyWords words_of(const Key& key) {
  return {key.view().words.begin(), key.view().words.end()};
}

/// The inverse of Key::exact.
Problem problem_of(KeyView exact);

std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);

}  // namespace hotplan::impl
