// Validating a call costs several times what finding its plan does, and depends on no context. So
// each thread remembers the outcome for the arguments that it saw last.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "core/key.hpp"
#include "core/problem.hpp"

namespace hotplan::impl {

/// A valid problem, with what every call needs to know of it.
struct KeyedProblem {
  explicit KeyedProblem(const Problem& valid);

  Problem problem;
  Key key;
  bool empty;
  std::array<ByteRange, kMaxOperands> ranges;
};

/// All of a call's arguments that its problem depends on, as they were given.
class CallSignature {
 public:
  void add(std::uint64_t word) {
    words_[count_++] = word;
    hash_ = (hash_ * 31) + word;
  }
  void add(std::span<const std::int64_t> words) {
    // In locals, which the stores cannot alias.
    std::uint64_t hash = hash_;
    std::uint64_t* next = &words_[count_];
    for (const std::int64_t word : words) hash = (hash * 31) + (*next++ = word);
    hash_ = hash;
    count_ += words.size();
  }
  void assign(const CallSignature& other);

  KeyView view() const { return {hash_, {words_.data(), count_}}; }

 private:
  static constexpr std::size_t kCapacity =
      4 + kMaxOptions + (kMaxOperands * (1 + (2 * kMaxRank))) + (Use::kCapacity / 8) + 1;

  std::uint64_t hash_ = 0;
  std::size_t count_ = 0;
  std::array<std::uint64_t, kCapacity> words_;
};

class CallMemo {
 public:
  struct Slot {
    CallSignature signature;
    std::optional<KeyedProblem> outcome;
  };

  /// Where this signature is or would be.
  Slot& slot_for(const CallSignature& signature) {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15U;
    return slots_[(signature.view().hash * kGoldenRatio) >> (64U - kSlotBits)];
  }

 private:
  static constexpr unsigned kSlotBits = 6;

  std::array<Slot, std::size_t{1} << kSlotBits> slots_;
};

}  // namespace hotplan::impl
