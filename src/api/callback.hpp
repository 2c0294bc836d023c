#pragma once

#include <exception>
#include <functional>

#include "core/fail.hpp"

namespace hotplan::impl {

/// A caller's function. What it throws reaches the caller as it is, and not as an Error.
template <class Report>
class Callback {
 public:
  explicit Callback(const std::function<bool(const Report&)>& function) : function_(function) {}

  bool operator()(const Report& report) {
    try {
      return function_(report);
    } catch (...) {
      threw_ = true;
      throw;
    }
  }

  /// Like impl::as_errors, for a body that calls this function and catches nothing of it.
  template <class Body>
  void as_errors(const Body& body) const {
    try {
      body();
    } catch (const std::exception&) {
      if (threw_) throw;
      rethrow_as_error();
    }
  }

 private:
  const std::function<bool(const Report&)>& function_;
  bool threw_ = false;
};

}  // namespace hotplan::impl
