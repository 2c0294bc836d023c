// Einsum specs, against a second reading of numpy's rules: in a call, and in a problem line.
#include <algorithm>
#include <cctype>
#include <cstdint>

#include "fuzz/target.hpp"

namespace hotplan::fuzz {
namespace {

/// The labels of a, b and out. The digits 0 and 1 stand for the dimensions of an ellipsis.
using Terms = std::array<std::string, 3>;

std::optional<Terms> expected_terms(std::string spec) {
  if (spec.find_first_of("01") != std::string::npos) return std::nullopt;
  const std::size_t arrow = spec.find("->");
  const std::string out = arrow == std::string::npos ? "" : spec.substr(arrow + 2);
  spec = spec.substr(0, arrow);
  const std::size_t comma = spec.find(',');
  if (comma == std::string::npos) return std::nullopt;
  Terms terms{spec.substr(0, comma), spec.substr(comma + 1), out};
  std::string widest;
  for (std::size_t operand = 0; operand < terms.size(); ++operand) {
    std::string& term = terms[operand];
    if (const std::size_t dots = term.find("..."); dots != std::string::npos) {
      const std::string ellipsis = operand == 0 ? "10" : operand == 1 ? "0" : widest;
      if (widest.empty()) widest = ellipsis;
      term.replace(dots, 3, ellipsis);
    }
    std::erase(term, ' ');
    const auto is_label = [](unsigned char c) {
      return std::isalpha(c) != 0 || c == '0' || c == '1';
    };
    if (!std::ranges::all_of(term, is_label)) return std::nullopt;
  }
  const std::string inputs = terms[0] + terms[1];
  if (arrow == std::string::npos) {
    terms[2] = widest;
    for (char letter = 'A'; letter <= 'z'; ++letter) {
      if (std::ranges::count(inputs, letter) == 1) terms[2] += letter;
    }
  }
  const auto is_output = [&](char label) {
    return std::ranges::count(terms[2], label) == 1 && std::ranges::count(inputs, label) != 0;
  };
  const auto fits = [](const std::string& term) { return term.size() <= kMaxRank; };
  if (!std::ranges::all_of(terms[2], is_output) || !std::ranges::all_of(terms, fits)) {
    return std::nullopt;
  }
  return terms;
}

/// Both cases of a letter have one extent, so only the result tells if they are confused.
std::int64_t extent_of(char label) { return 1 + (std::tolower(label) % 3); }

struct Operand {
  explicit Operand(const std::string& term) : labels(term) {
    for (const char label : labels) sizes.push_back(extent_of(label));
  }
  Tensor tensor() { return {values.data(), sizes}; }
  /// With small whole numbers, whose sums are exact in any order.
  void fill() {
    std::size_t count = 1;
    for (const std::int64_t size : sizes) count *= size;
    while (values.size() < count)
      values.push_back(static_cast<double>((values.size() * 5) % 7) - 2);
  }
  double& at(const std::array<std::int64_t, 128>& position) {
    std::int64_t offset = 0;
    for (const unsigned char label : labels) {
      offset = (offset * extent_of(static_cast<char>(label))) + position[label];
    }
    return values[offset];
  }

  std::string labels;
  std::vector<std::int64_t> sizes;
  std::vector<double> values;
};

void require_result(std::string_view spec, Operand a, Operand b, Operand out) {
  std::string labels = a.labels + b.labels;
  std::int64_t work = 1;
  for (const char label : labels) work *= extent_of(label);
  if (work > 1 << 12) return;
  for (Operand* operand : {&a, &b, &out}) operand->fill();
  Operand expected = out;
  std::ranges::fill(expected.values, 0);
  std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  std::array<std::int64_t, 128> position{};
  const auto advances = [&](char label) {
    std::int64_t& at = position[static_cast<unsigned char>(label)];
    at = (at + 1) % extent_of(label);
    return at != 0;
  };
  do {
    expected.at(position) += a.at(position) * b.at(position);
  } while (std::ranges::any_of(labels, advances));

  static Context context = fresh_context();
  contract(context, {.spec = spec, .a = a.tensor(), .b = b.tensor(), .out = out.tensor()});
  require(out.values == expected.values, "the result is that of plain loops");
}

void require_same_in_a_line(std::string_view spec, const Problem& called, const Terms& terms) {
  if (spec.find_first_of(" .") != std::string_view::npos) return;
  std::string line = "contract dtype=f64 spec=" + std::string(spec);
  bool has_both_cases = false;
  const std::string inputs = terms[0] + terms[1];
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    const bool lower = inputs.find(letter) != std::string::npos;
    const bool upper = inputs.find(static_cast<char>(std::toupper(letter))) != std::string::npos;
    if (lower || upper)
      line += std::string(" extent_") + letter + '=' + std::to_string(extent_of(letter));
    has_both_cases = has_both_cases || (lower && upper);
  }
  const auto written = unless_refused({ErrorCode::syntax, ErrorCode::invalid_argument},
                                      [&] { return Problem(line); });
  require(written ? *written == called : has_both_cases, "a line's spec means what a call's does",
          line);
}

bool run(std::string_view spec) {
  const std::optional<Terms> terms = expected_terms(std::string(spec));
  if (!terms) {
    // Without tensors, the text alone must be refused.
    const auto packed = unless_refused({ErrorCode::invalid_argument},
                                       [&] { return detail::pack_indices(spec, {}, {}); });
    require(!packed || spec.empty(), "a spec that breaks a rule is refused");
    return false;
  }
  Operand a((*terms)[0]);
  Operand b((*terms)[1]);
  Operand out((*terms)[2]);
  require(contract_sizes(spec, a.tensor(), b.tensor()) == out.sizes, "out has numpy's sizes");
  require_same_in_a_line(
      spec, contract_problem({.spec = spec, .a = a.tensor(), .b = b.tensor(), .out = out.tensor()}),
      *terms);
  require_result(spec, a, b, out);
  return true;
}

std::vector<std::string> seeds() {
  return {"mk,kn->mn",
          "bkm, bnk -> nbm",
          "...ik,...kj",
          "i...,j->j...i",
          "ii,ij->",
          "ak,kB",
          "iI,Ij->ij",
          ",",
          "abcdefghijkl,mnopqrstuvwx->xa"};
}

}  // namespace

const Target kSpec{"spec", run, seeds};

}  // namespace hotplan::fuzz
