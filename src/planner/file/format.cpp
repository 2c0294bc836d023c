#include "planner/file/format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "core/key.hpp"
#include "planner/rounding.hpp"

namespace hotplan::impl {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x89HOTPLAN";
constexpr std::string_view kEntryMark = "\xB7PLN";
constexpr std::size_t kHeaderBytes = 24;
constexpr std::size_t kFrameBytes = 16;
constexpr std::uint8_t kSettled = 1;
constexpr std::uint8_t kTuned = 2;
constexpr std::uint8_t kKnowsIgnorableOptions = 4;

Writer payload_of(const PlanEntry& entry) {
  Writer out;
  out.put(entry.line);
  out.put(entry.device_model);
  out.put(entry.candidate.provider);
  out.put(entry.provider_version);
  out.put(entry.candidate.name);
  out.put(static_cast<std::uint8_t>(entry.role));
  out.put(static_cast<std::uint8_t>(entry.candidate.grade));
  out.put(static_cast<std::uint8_t>(entry.candidate.reach));
  out.put(static_cast<std::uint8_t>((entry.settled ? kSettled : 0) | (entry.tuned ? kTuned : 0) |
                                    (entry.knows_ignorable_options ? kKnowsIgnorableOptions : 0)));
  out.put(entry.seconds);
  out.count(entry.timings.size());
  for (const Timing& timing : entry.timings) {
    out.put(timing.candidate);
    out.put(timing.seconds);
  }
  out.count(entry.rounding.size());
  for (const SavedSpacing& spacing : entry.rounding) {
    out.put(spacing.size);
    out.put(spacing.level);
    out.put(spacing.cap);
  }
  out.put(Bytes(entry.candidate.data));
  out.put(Bytes(entry.plan));
  out.raw(entry.additions);
  return out;
}

bool is_duration(double seconds) { return std::isfinite(seconds) && seconds >= 0; }

/// Null if it is not an entry.
EntryPtr parse_payload(Bytes payload) {
  Reader in(payload);
  auto entry = std::make_shared<PlanEntry>();
  entry->line = in.text();
  entry->device_model = in.text();
  entry->candidate.provider = in.text();
  entry->provider_version = in.text();
  entry->candidate.name = in.text();
  const auto role = in.get<std::uint8_t>();
  const auto grade = in.get<std::uint8_t>();
  const auto reach = in.get<std::uint8_t>();
  const auto flags = in.get<std::uint8_t>();
  entry->seconds = in.get<double>();
  bool valid = role <= 1 && grade <= HOTPLAN_GRADE_FALLBACK && reach <= HOTPLAN_REACH_FAMILY &&
               is_duration(entry->seconds) &&
               is_name(entry->candidate.provider, kMaxProviderName) &&
               is_name(entry->candidate.name, kMaxCandidateName);
  for (auto left = in.get<std::uint32_t>(); left > 0 && in.good(); --left) {
    entry->timings.push_back({in.text(), in.get<double>()});
    valid = valid && is_duration(entry->timings.back().seconds);
  }
  for (auto left = in.get<std::uint32_t>(); left > 0 && in.good(); --left) {
    entry->rounding.push_back({in.text(), in.get<std::int32_t>(), in.get<std::int64_t>()});
    const SavedSpacing& spacing = entry->rounding.back();
    valid = valid && spacing.level >= Spacing::kCoarsest && spacing.level < kSpanBits &&
            spacing.cap >= 0 && spacing.cap <= kMaxSpan;
  }
  entry->candidate.data = in.blob();
  entry->plan = in.blob();
  if (!valid || !in.good()) return nullptr;
  entry->additions.assign(in.rest().begin(), in.rest().end());
  entry->role = static_cast<Role>(role);
  entry->candidate.grade = static_cast<Grade>(grade);
  entry->candidate.reach = static_cast<Reach>(reach);
  entry->settled = (flags & kSettled) != 0;
  entry->tuned = (flags & kTuned) != 0;
  entry->knows_ignorable_options = (flags & kKnowsIgnorableOptions) != 0;
  return entry->fits_its_role() ? entry : nullptr;
}

std::uint64_t checksum(Bytes payload) {
  constexpr std::uint64_t kSeed = 1;  // Part of the format, in every later version too.
  return hash_bytes(payload, kSeed);
}

/// Finds the entries after the header, and the next one after each damaged stretch.
class Scanner {
 public:
  explicit Scanner(Bytes bytes) : rest_(bytes), budget_(4 * bytes.size()) {}

  /// Null at the end.
  EntryPtr next() {
    for (bool skipping = false; !rest_.empty(); skipping = true) {
      if (EntryPtr entry = take_entry()) return entry;
      damaged_stretches_ += skipping ? 0 : 1;
      const Bytes mark = bytes_of(kEntryMark);
      rest_ = {std::search(rest_.begin() + 1, rest_.end(), mark.begin(), mark.end()), rest_.end()};
    }
    return nullptr;
  }

  std::uint64_t damaged_stretches() const { return damaged_stretches_; }

 private:
  EntryPtr take_entry() {
    Reader in(rest_);
    if (!std::ranges::equal(in.raw(kEntryMark.size()), bytes_of(kEntryMark))) return nullptr;
    const auto length = in.get<std::uint32_t>();
    const auto expected = in.get<std::uint64_t>();
    const Bytes payload = in.raw(length);
    // Wrong lengths could otherwise have the same bytes hashed again and again.
    if (!in.good() || (length > budget_ && length > kAlwaysTried)) return nullptr;
    EntryPtr entry = checksum(payload) == expected ? parse_payload(payload) : nullptr;
    if (entry) {
      rest_ = in.rest();
    } else {
      budget_ -= std::min<std::size_t>(length, budget_);
    }
    return entry;
  }

  static constexpr std::size_t kAlwaysTried = 1024;

  Bytes rest_;
  std::size_t budget_;
  std::uint64_t damaged_stretches_ = 0;
};

void check_limits(std::size_t bytes, std::size_t entries, std::string_view subject) {
  if (bytes > kMaxPlanFileBytes || entries > kMaxPlanEntries) {
    fail(ErrorCode::bad_file, subject, "a plan file holds at most {} MiB and {} entries",
         kMaxPlanFileBytes >> 20, kMaxPlanEntries);
  }
}

}  // namespace

PlanFile decode_plan_file(Bytes bytes, std::string_view subject) {
  check_limits(bytes.size(), 0, subject);
  const std::size_t common = std::min(bytes.size(), kMagic.size());
  const bool has_magic = std::ranges::equal(bytes.first(common), bytes_of(kMagic).first(common));
  if (has_magic && bytes.size() < kHeaderBytes) return {.entries = {}, .damaged = 1};

  Reader header(bytes);
  header.raw(kMagic.size());
  const auto version = header.get<std::uint32_t>();
  const auto count = header.get<std::uint32_t>();
  const auto expected = header.get<std::uint64_t>();
  const bool intact = has_magic && expected == hash_bytes(bytes.first(kHeaderBytes - 8));
  if (intact && version > kPlanFileVersion) {
    fail(ErrorCode::newer_file, subject,
         "it needs a reader of plan file version {}, but hotplan {} reads up to version {}",
         version, HOTPLAN_VERSION, kPlanFileVersion);
  }
  check_limits(0, intact ? count : 0, subject);

  // With a damaged header, only a whole first entry shows what kind of file this is.
  const bool may_be_ours =
      intact || (header.good() && header.rest().size() >= kFrameBytes &&
                 std::ranges::equal(header.rest().first(kEntryMark.size()), bytes_of(kEntryMark)));
  PlanFile file;
  Scanner scanner(may_be_ours ? header.rest() : Bytes());
  while (EntryPtr entry = scanner.next()) {
    file.entries.push_back(std::move(entry));
    check_limits(0, file.entries.size(), subject);
  }
  if (!intact && file.entries.empty()) {
    fail(ErrorCode::bad_file, subject, "it is not a plan file{}",
         has_magic ? " that this release can read: its header is damaged" : "");
  }
  const std::uint64_t missing =
      intact && count > file.entries.size() ? count - file.entries.size() : 0;
  file.damaged = std::max(missing, scanner.damaged_stretches()) + (intact ? 0 : 1);
  return file;
}

std::vector<std::byte> encode_plan_file(std::span<const EntryPtr> entries,
                                        std::string_view subject) {
  Writer out;
  out.raw(bytes_of(kMagic));
  out.put(kPlanFileVersion);
  out.count(entries.size());
  out.put(hash_bytes(out.bytes()));
  for (const EntryPtr& entry : entries) {
    const Writer payload = payload_of(*entry);
    check_limits(out.bytes().size() + kFrameBytes + payload.bytes().size(), entries.size(),
                 subject);
    out.raw(bytes_of(kEntryMark));
    out.count(payload.bytes().size());
    out.put(checksum(payload.bytes()));
    out.raw(payload.bytes());
  }
  return out.take();
}

std::uint64_t fingerprint(const PlanEntry& entry) { return checksum(payload_of(entry).bytes()); }

std::size_t size_bound(const PlanEntry& entry) {
  constexpr std::size_t kFixedFields = 96 + kMaxProviderName + kMaxCandidateName;
  std::size_t bytes = kFixedFields + entry.line.size() + entry.device_model.size() +
                      entry.provider_version.size() + entry.candidate.data.size() +
                      entry.plan.size() + entry.additions.size();
  for (const Timing& timing : entry.timings) bytes += 12 + timing.candidate.size();
  for (const SavedSpacing& spacing : entry.rounding) bytes += 16 + spacing.size.size();
  return bytes;
}

}  // namespace hotplan::impl
