// Problem lines. docs/problems.md has the grammar.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/envelope.hpp"
#include "core/problem.hpp"

namespace hotplan::impl {

std::optional<DType> dtype_named(std::string_view lower);
Envelope parse_envelope(std::string_view line);
Problem parse_problem(std::string_view line);

std::string to_line(const Envelope& envelope);
inline std::string to_line(const Problem& problem) { return to_line(Envelope::of(problem)); }

/// The type that an operand has in a line that gives it none of its own.
DType implied_dtype(const Problem& problem, int slot, DType line_dtype);

}  // namespace hotplan::impl
