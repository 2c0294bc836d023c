#include <hotplan/problem.hpp>

#include <utility>

#include "api/access.hpp"
#include "core/line.hpp"

namespace hotplan {
namespace {

using impl::Access;
using impl::as_errors;

template <class Make>
auto shared(const Make& make) {
  return as_errors([&] { return std::make_shared<const decltype(make())>(make()); });
}

}  // namespace

Problem::Problem(std::string_view line)
    : state_(shared([&] { return impl::parse_problem(line); })) {}

Problem::Problem(const detail::Call& call, const detail::PackedCallOptions& options)
    : state_(shared([&] { return impl::Invocation(call, impl::checked(options)).problem(); })) {}

Problem::Problem(std::shared_ptr<const impl::Problem> state) : state_(std::move(state)) {}

std::string Problem::line() const { return impl::to_line(Access::state(*this)); }

std::string_view Problem::op() const { return Access::state(*this).schema->name; }

std::int64_t Problem::size(std::string_view name) const {
  const impl::Problem& problem = Access::state(*this);
  const std::span<const impl::SizeSpec> specs = problem.schema->sizes;
  const auto spec = std::ranges::find(specs, name, &impl::SizeSpec::name);
  if (spec == specs.end()) impl::reject(op(), "it has no size named '{}'", name);
  const auto slot = spec - specs.begin();
  return slot < problem.size_count ? problem.sizes[slot] : spec->default_value;
}

double Problem::flops() const {
  const impl::Problem& problem = Access::state(*this);
  return problem.op->flops(problem);
}

bool Problem::operator==(const Problem& other) const {
  return Access::state(*this) == Access::state(other);
}

Envelope::Envelope(std::string_view line)
    : state_(shared([&] { return impl::parse_envelope(line); })) {}

Envelope::Envelope(const Problem& smallest, const Problem& largest)
    : state_(shared([&] {
        auto envelope = impl::Envelope::between(Access::state(smallest), Access::state(largest));
        if (!envelope) {
          impl::reject("Envelope", "growing the sizes of '{}' does not give '{}'", smallest.line(),
                       largest.line());
        }
        return std::move(*envelope);
      })) {}

Envelope::Envelope(const Problem& problem)
    : state_(shared([&] { return impl::Envelope::of(Access::state(problem)); })) {}

std::string Envelope::line() const { return impl::to_line(Access::state(*this)); }

bool Envelope::fixed() const { return Access::state(*this).fixed(); }

Problem Envelope::smallest() const { return Access::wrap(Access::state(*this).smallest()); }

Problem Envelope::largest() const { return Access::wrap(Access::state(*this).largest()); }

Problem Envelope::draw(std::uint64_t seed) const {
  return Access::wrap(Access::state(*this).draw(seed));
}

}  // namespace hotplan
