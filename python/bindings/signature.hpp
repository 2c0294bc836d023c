#pragma once

#include <hotplan/detail/signature.hpp>

#include <string>

namespace hotplan::python {

/// The op's method as a line of a type stub, in the names of _core.pyi.
std::string python_signature(const detail::Signature& op);

}  // namespace hotplan::python
