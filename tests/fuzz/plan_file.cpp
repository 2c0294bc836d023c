// Plan files: what loads survives a save, and no entry leads a call to a wrong result.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <cstring>
#include <span>

#include "fuzz/target.hpp"

namespace hotplan::fuzz {
namespace {

// From docs/plan-file-format.md.
constexpr std::string_view kEntryMark = "\xB7PLN";
constexpr std::size_t kHeaderBytes = 24;
constexpr std::size_t kFrameBytes = 16;

constexpr auto kEnvelopes = std::to_array<std::string_view>({
    "gemm m=5..8 n=16 k=8 bias=1",
    "gemm dtype=bf16 m=3 n=7 k=5 b=transposed",
    "contract spec=akb,kc->bca extent=4 extent_a=2..3",
    "contract spec=akbl,lck->bca extent=6",
    "copy size=5..6 size2=4 x=transposed",
    "attention batch=1 heads=2 s_q=3..4 s_kv=s_q d_qk=8",
    "rms_norm rows=2..3 width=8",
});

template <class Number>
void put(std::string& file, std::size_t at, Number value) {
  std::memcpy(&file[at], &value, sizeof value);
}

struct Sealed {
  std::string file;
  std::vector<std::string> lines;
};

/// Mends the checksums, and the lengths of entries and of their lines, so that a mutation reaches
/// the fields behind them.
Sealed seal(std::string_view input) {
  Sealed sealed{std::string(input), {}};
  std::string& file = sealed.file;
  if (file.size() < kHeaderBytes) return sealed;
  put(file, kHeaderBytes - 8, XXH3_64bits(file.data(), kHeaderBytes - 8));
  for (std::size_t at = input.find(kEntryMark, kHeaderBytes); at != std::string_view::npos;) {
    const std::size_t start = at + kFrameBytes;
    if (start + 4 > input.size()) break;
    const std::size_t next = input.find(kEntryMark, start + 4);
    const std::string_view payload = std::string_view(file).substr(start, next - start);
    // The line ends one byte before a zero: in the length of the field after it.
    if (const std::size_t zero = payload.find('\0', 5); zero != std::string_view::npos) {
      put(file, start, static_cast<std::uint32_t>(zero - 5));
      sealed.lines.emplace_back(payload.substr(4, zero - 5));
    }
    put(file, at + 4, static_cast<std::uint32_t>(payload.size()));
    put(file, at + 8, XXH3_64bits_withSeed(payload.data(), payload.size(), 1));
    at = next;
  }
  return sealed;
}

std::optional<LoadResult> load(Context& context, std::string_view file) {
  return unless_refused({ErrorCode::bad_file, ErrorCode::newer_file},
                        [&] { return context.load(std::as_bytes(std::span(file))); });
}

void require_round_trip(Context& context) {
  const std::vector<std::byte> saved = context.save();
  Context next = fresh_context();
  require(next.load(saved).damaged == 0, "a saved file is whole");
  require(next.save() == saved, "a saved file loads and saves as the same bytes");
}

void require_right_result(Context& context, const Problem& problem) {
  const auto result = unless_refused({ErrorCode::unsupported, ErrorCode::invalid_argument},
                                     [&] { return Sample(context, problem).check(context); });
  require(result ? result->failure.empty() : problem.line().find(" use=") != std::string::npos,
          "a call runs and is right, whatever was loaded",
          problem.line() + ": " + result.value_or(CheckResult()).failure);
}

/// Calls the line's problem, and those of its op that it may claim to cover.
void follow(Context& context, const std::string& line) {
  const auto problem = unless_refused({ErrorCode::syntax, ErrorCode::invalid_argument},
                                      [&] { return Problem(line); });
  if (!problem) return;
  if (is_small(problem->line())) {
    require_right_result(context, *problem);
  }
  for (const std::string_view envelope : kEnvelopes) {
    if (envelope.starts_with(problem->op())) {
      require_right_result(context, Envelope(envelope).smallest());
    }
  }
}

bool run(std::string_view input) {
  const Sealed sealed = seal(input);
  if (sealed.file != input) {
    Context damaged = fresh_context();
    load(damaged, input);
  }
  Context context = fresh_context();
  const std::optional<LoadResult> result = load(context, sealed.file);
  if (!result) return false;
  require_round_trip(context);
  if (result->loaded == 0) return false;
  for (const std::string& line : sealed.lines) follow(context, line);
  require(fresh_context().load(context.save()).damaged == 0, "a file saved after calls is whole");
  return true;
}

/// Made here, since an entry is only followed on the device that saved it.
std::vector<std::string> seeds() {
  std::vector<std::string> files;
  const auto add = [&](std::string_view line, const CallOptions& options) {
    Context context = fresh_context();
    const std::vector<std::byte> file = context.prepare(line, options).serialize();
    files.emplace_back(reinterpret_cast<const char*>(file.data()), file.size());
  };
  for (const std::string_view line : kEnvelopes) {
    add(line, {});
    for (const CandidateInfo& one : fresh_context().explain(Envelope(line).largest())) {
      const std::string use = one.provider + '/' + one.name;
      if (one.refusal.empty()) add(Envelope(line).largest().line(), {.use = use});
    }
  }
  add(kEnvelopes[0], {.tuning = Tuning::exhaustive});
  return files;
}

}  // namespace

const Target kPlanFile{"plan_file", run, seeds};

}  // namespace hotplan::fuzz
