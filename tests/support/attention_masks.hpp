// Masks with structure, whose tiles a kernel may skip or run unmasked.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "support/attention_reference.hpp"

namespace hotplan::test::attention_reference {

/// An element of a mask. The queries are the last of the sequence.
struct Place {
  std::int64_t batch, head, position, key, keys;

  /// Another for each sequence, and at no tile's edge.
  std::int64_t padding() const { return batch % 2 == 0 ? keys / 7 : keys - keys / 5 - 1; }
};

struct MaskPattern {
  const char* name;
  /// Of "bhqk", the dimensions that the mask has. It is broadcast over the others.
  std::string_view dimensions;
  bool (*shows)(Place);
};

inline constexpr std::array<MaskPattern, 13> kMaskPatterns{{
    {"right_padding", "bk", [](Place at) { return at.key < at.keys - at.padding(); }},
    {"left_padding", "bqk", [](Place at) { return at.key >= at.padding(); }},
    {"causal", "qk", [](Place at) { return at.key <= at.position; }},
    {"causal_left_padding", "bqk",
     [](Place at) { return at.key >= at.padding() && at.key <= at.position; }},
    {"window_and_first_keys", "qk",
     [](Place at) { return at.key <= at.position && (at.key < 4 || at.key > at.position - 70); }},
    {"block_sparse", "bhqk",
     [](Place at) { return (at.batch + at.head + at.position / 32 + at.key / 64) % 3 == 0; }},
    {"some_heads", "hk", [](Place at) { return at.head != 1 && at.key >= at.head * 40; }},
    {"some_queries", "bq", [](Place at) { return at.position < at.keys - 2 - 60 * at.batch; }},
    {"one_shown", "bhqk",
     [](Place at) { return at.head == 1 && at.position == at.keys - 2 && at.key == at.padding(); }},
    {"one_hidden", "bhqk",
     [](Place at) { return at.head != 1 || at.position != at.keys - 2 || at.key != at.padding(); }},
    {"last_key", "k", [](Place at) { return at.key == at.keys - 1; }},
    {"all_shown", "k", [](Place /*at*/) { return true; }},
    {"all_hidden", "qk", [](Place /*at*/) { return false; }},
}};

/// How a mask says that a key is not shown. `lowest` is finite, so it does not hide.
enum class Unshown : std::uint8_t { boolean, minus_infinity, lowest };

inline void set_mask(Inputs& in, const MaskPattern& pattern, Unshown unshown, DType added_type,
                     std::mt19937& random, Layouts layouts) {
  const Sizes& sizes = in.sizes;
  const auto size = [&](char dimension, std::int64_t whole) {
    return pattern.dimensions.find(dimension) == std::string_view::npos ? 1 : whole;
  };
  Array& mask = in.mask.emplace(new_array({size('b', sizes.batch), size('h', sizes.heads),
                                           size('q', sizes.queries), size('k', sizes.keys)},
                                          random, layouts));
  in.mask_dtype = unshown == Unshown::boolean ? DType::boolean : added_type;
  const float added = unshown == Unshown::lowest ? lowest_finite(added_type) : -INFINITY;
  for_each_index(mask.sizes(), [&](const Index& at) {
    const bool shown =
        pattern.shows({at[0], at[1], at[2] + sizes.keys - sizes.queries, at[3], sizes.keys});
    mask.at(at) = unshown == Unshown::boolean ? static_cast<float>(shown) : shown ? 0 : added;
  });
}

/// Cuts the sequences short, and fills what lies past their ends with NaN.
inline void set_lengths(Inputs& in, const std::vector<std::int32_t>& lengths) {
  in.lengths = lengths;
  const auto poison = [&](Array& array, int key_dim) {
    for_each_index(array.sizes(), [&](const Index& at) {
      if (at[key_dim] >= lengths[at[0]]) array.at(at) = NAN;
    });
  };
  poison(in.k, 2);
  poison(in.v, 2);
  if (in.mask && in.mask->sizes()[0] == in.sizes.batch) poison(*in.mask, 3);
}

struct MaskTrial {
  DType dtype;
  Sizes sizes;  ///< Of two sequences, with at least two heads.
  Layouts layouts;
};

/// Checks the pattern as each kind of mask, and then together with kv_lengths and causal.
inline void check_mask_pattern(const MaskPattern& pattern, const MaskTrial& trial,
                               const Attend& attend) {
  std::mt19937 random(1);
  Inputs in(trial.sizes, random, trial.layouts);
  // A power of two, so that a score is rounded once when the mask is added, as in the reference.
  in.scale = 0.25;
  const auto check = [&](const std::string& how) {
    Array result = new_array(in.out_sizes(), random, trial.layouts);
    EXPECT_TRUE(attends_as_reference(in, trial.dtype, result, attend))
        << pattern.name << ", " << how << ", " << to_string(trial.dtype) << ", "
        << trial.sizes.queries << " x " << trial.sizes.keys;
  };
  const auto mask_with = [&](Unshown unshown, DType added_type) {
    set_mask(in, pattern, unshown, added_type, random, trial.layouts);
  };
  mask_with(Unshown::boolean, trial.dtype);
  check("boolean");
  mask_with(Unshown::minus_infinity, trial.dtype);
  check("-inf");
  mask_with(Unshown::lowest, trial.dtype);
  check("the lowest number");

  const auto keys = static_cast<std::int32_t>(trial.sizes.keys);
  mask_with(Unshown::lowest, DType::f32);
  set_lengths(in, {keys / 2 + 3, keys - 5});
  in.causal = Causal::bottom_right;
  check("the lowest f32, with kv_lengths and causal");
}

}  // namespace hotplan::test::attention_reference
