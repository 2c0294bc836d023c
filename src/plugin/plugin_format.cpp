#include "plugin/plugin_format.hpp"

#include <algorithm>
#include <string_view>

#include "core/fail.hpp"
#include "core/key.hpp"

namespace hotplan::impl {
namespace {

constexpr std::string_view kMagic = "\x89HOTPLUG";

template <class Item, class Put>
void put_list(Writer& out, const std::vector<Item>& items, const Put& put) {
  out.count(items.size());
  std::ranges::for_each(items, put);
}

template <class Get>
auto get_list(Reader& in, const Get& get) {
  std::vector<decltype(get())> items;
  for (auto left = in.get<std::uint32_t>(); left > 0 && in.good(); --left) items.push_back(get());
  return items;
}

}  // namespace

std::vector<std::byte> encode_plugin(const SavedPlugin& plugin) {
  Writer payload;
  put_list(payload, plugin.graphs, [&](const std::string& graph) { payload.put(graph); });
  put_list(payload, plugin.profiles, [&](const SavedProfile& profile) {
    payload.put(profile.variant);
    payload.put(profile.workspace_bytes);
    put_list(payload, profile.ranges, [&](const SizeRange& range) {
      for (const std::int64_t size : {range.least, range.opt, range.most}) payload.put(size);
    });
    put_list(payload, profile.plan_files, [&](Bytes plans) { payload.put(plans); });
  });
  Writer out;
  out.raw(bytes_of(kMagic));
  out.put(kPluginFormatVersion);
  out.put(hash_bytes(payload.bytes()));
  out.put(payload.bytes());
  return out.take();
}

SavedPlugin decode_plugin(Bytes bytes) {
  Reader header(bytes);
  if (!std::ranges::equal(header.raw(kMagic.size()), bytes_of(kMagic))) {
    fail(ErrorCode::bad_file, "", "the bytes are not those of a serialized plugin");
  }
  if (const auto version = header.get<std::uint32_t>(); version > kPluginFormatVersion) {
    fail(ErrorCode::newer_file, "",
         "the bytes need a reader of plugin version {}, but hotplan {} reads up to version {}",
         version, HOTPLAN_VERSION, kPluginFormatVersion);
  }
  const auto checksum = header.get<std::uint64_t>();
  const Bytes payload = header.raw(header.get<std::uint32_t>());
  if (!header.good() || hash_bytes(payload) != checksum) {
    fail(ErrorCode::bad_file, "", "the serialized bytes are truncated or damaged");
  }

  Reader in(payload);
  const auto size = [&] { return in.get<std::int64_t>(); };
  const auto profile = [&] {
    return SavedProfile{in.get<std::uint32_t>(), in.get<std::uint64_t>(),
                        get_list(in, [&] { return SizeRange{size(), size(), size()}; }),
                        get_list(in, [&] { return in.blob(); })};
  };
  SavedPlugin plugin{get_list(in, [&] { return in.text(); }), get_list(in, profile)};
  const auto has_graph = [&](const SavedProfile& one) {
    return one.variant < plugin.graphs.size();
  };
  if (!in.good() || !std::ranges::all_of(plugin.profiles, has_graph)) {
    fail(ErrorCode::bad_file, "", "the serialized bytes do not follow their format");
  }
  return plugin;
}

}  // namespace hotplan::impl
