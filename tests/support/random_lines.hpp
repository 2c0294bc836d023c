// Problem lines with random indices, extents, layouts and types.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace hotplan::test {

class RandomLines {
 public:
  explicit RandomLines(unsigned seed) : random_(seed) {}

  std::string copy(std::int64_t most_elements) {
    const std::vector<std::int64_t> sizes = extents(1 + below(6), most_elements);
    std::string line = "copy dtype=" + type();
    if (one_in(5)) line += " out_dtype=" + type();
    if (one_in(6)) line += " alpha=-1.5";
    for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
      line += (dim == 0 ? " size" : " size" + std::to_string(dim + 1)) + "=" +
              std::to_string(sizes[dim]);
    }
    return line + layout("x", sizes, true) + layout("out", sizes, false);
  }

  std::string contract(std::int64_t most_terms) {
    // Which of a, b and out have an index, a bit for each. Those of a matrix product are likelier.
    constexpr std::array kPlaces{3, 3, 3, 5, 5, 5, 5, 6, 6, 6, 6, 7, 1, 2};
    const std::vector<std::int64_t> sizes = extents(2 + below(5), most_terms);
    std::array<std::string, 3> terms;
    std::string line = "contract dtype=" + type();
    if (line.ends_with("16") && one_in(5)) line += " out_dtype=f32";
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      const auto letter = static_cast<char>('a' + index);
      const int places = kPlaces[below(kPlaces.size())];
      for (int operand = 0; operand < 3; ++operand) {
        if ((places >> operand & 1) != 0) terms[operand] += letter;
      }
      line += std::string(" extent_") + letter + "=" + std::to_string(sizes[index]);
    }
    const auto sizes_of = [&](const std::string& term) {
      std::vector<std::int64_t> own;
      for (const char letter : term) own.push_back(sizes[letter - 'a']);
      return own;
    };
    line += " spec=" + terms[0] + "," + terms[1] + "->" + terms[2];
    line += layout("a", sizes_of(terms[0]), true) + layout("b", sizes_of(terms[1]), true) +
            layout("out", sizes_of(terms[2]), false);
    if (one_in(3)) line += one_in(2) ? " c=out" : layout("c", sizes_of(terms[2]), true);
    return line;
  }

  /// With two batch dimensions, each of which may be broadcast in an input.
  std::string batched_gemm(std::int64_t most_terms) {
    const std::vector<std::int64_t> sizes = extents(3, most_terms);
    const auto batch = static_cast<std::int64_t>(2 + below(3));
    const auto batch2 = static_cast<std::int64_t>(2 + below(3));
    std::string line = "gemm dtype=" + type();
    if (line.ends_with("16") && one_in(5)) line += " out_dtype=f32";
    line += " batch=" + std::to_string(batch) + " batch2=" + std::to_string(batch2) +
            " m=" + std::to_string(sizes[0]) + " n=" + std::to_string(sizes[1]) +
            " k=" + std::to_string(sizes[2]);
    const auto matrices = [&](const std::string& name, int rows, int columns) {
      const bool is_input = name != "out";
      if (is_input && one_in(3)) return " " + name + (one_in(2) ? "=order:0,2,3" : "=order:1,3,2");
      return layout(name, {batch, batch2, sizes[rows], sizes[columns]}, is_input);
    };
    line += matrices("a", 0, 2);
    line += matrices("b", 2, 1);
    line += matrices("out", 0, 1);
    if (one_in(3)) line += one_in(2) ? " c=out" : matrices("c", 0, 1);
    if (one_in(3)) line += " bias=1";
    return one_in(5) ? line + " activation=silu" : line;
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::string type() { return std::array{"f32", "f16", "bf16", "f64"}[below(4)]; }

  /// Half of the problems have only multiples of 8, as vectors need.
  std::vector<std::int64_t> extents(std::size_t count, std::int64_t most_product) {
    const std::int64_t step = one_in(2) ? 8 : 1 + static_cast<std::int64_t>(below(2));
    std::vector<std::int64_t> sizes(count, 1);
    std::int64_t product = 1;
    for (std::size_t round = 0; round < 8 * count; ++round) {
      std::int64_t& size = sizes[below(count)];
      const std::int64_t grown =
          (size / step + 1 + static_cast<std::int64_t>(below(size / step + 1))) * step;
      if (product / size * grown > most_product) continue;
      product = product / size * grown;
      size = grown;
    }
    return sizes;
  }

  std::string layout(const std::string& name, const std::vector<std::int64_t>& sizes,
                     bool may_broadcast) {
    if (sizes.empty()) return " " + name + "=1";
    std::vector<std::size_t> order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    const bool odd = one_in(4);
    std::vector<std::int64_t> strides(sizes.size());
    std::int64_t stride = 1;
    for (const std::size_t dim : order) {
      if (odd && may_broadcast && one_in(6)) continue;
      if (odd && one_in(3)) stride += one_in(2) ? 8 : 1;
      strides[dim] = odd && one_in(5) ? -stride : stride;
      stride *= sizes[dim];
    }
    std::string words = " " + name + "=strides";
    for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
      words.append(dim == 0 ? ":" : ",").append(std::to_string(strides[dim]));
    }
    return one_in(12) ? words + " " + name + "_align=8" : words;
  }

  std::mt19937 random_;
};

}  // namespace hotplan::test
