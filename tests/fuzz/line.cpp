// Problem lines: what parses prints as a line that means the same, and can be planned.
#include "fuzz/target.hpp"

namespace hotplan::fuzz {
namespace {

void require_same(const Envelope& envelope, const Envelope& other, std::string_view property) {
  require(other.line() == envelope.line() && other.smallest() == envelope.smallest() &&
              other.largest() == envelope.largest(),
          property, envelope.line() + "\n" + other.line());
}

void require_round_trip(const Envelope& envelope) {
  require_same(envelope, Envelope(envelope.line()), "an envelope's line parses back to it");
  for (const Problem& problem : {envelope.smallest(), envelope.largest(), envelope.draw(1)}) {
    require(Problem(problem.line()) == problem, "a problem's line parses back to it",
            problem.line());
  }
}

void require_plans(const Envelope& envelope) {
  // `use` can name what does not exist or does not apply.
  if (envelope.line().find(" use=") != std::string::npos) return;
  static Context context = fresh_context();
  context.clear();
  unless_refused({ErrorCode::invalid_argument}, [&] { return context.prepare(envelope); });
  static_cast<void>(context.explain(envelope.largest()));
}

bool run(std::string_view input) {
  const auto envelope = unless_refused({ErrorCode::syntax, ErrorCode::invalid_argument},
                                       [&] { return Envelope(input); });
  if (!envelope) return false;
  require_round_trip(*envelope);
  const auto between = unless_refused({ErrorCode::invalid_argument}, [&] {
    return Envelope(envelope->smallest(), envelope->largest());
  });
  if (between) require_round_trip(*between);
  require_plans(*envelope);
  return true;
}

std::vector<std::string> seeds() {
  std::vector<std::string> lines = conformance_cases();
  lines.emplace_back("GEMM dtype=bfloat16 m=1..9 n=m k=4,8 tag=-7 use=cpu/general align=8 tf32=1");
  lines.emplace_back("contract spec=mk,kn extent=3 workspace_limit=4096 alpha=1e-3");
  return lines;
}

}  // namespace

const Target kLine{"line", run, seeds};

}  // namespace hotplan::fuzz
