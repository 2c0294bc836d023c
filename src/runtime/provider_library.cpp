#include "runtime/provider_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>

#include "core/process.hpp"
#include "core/text.hpp"
#include "cpu/entry.hpp"

namespace hotplan::impl {
namespace {

namespace fs = std::filesystem;

struct Shipped {
  std::string_view kind;
  std::string_view name;
};

// A kind's own provider comes first, and has the kind's name.
constexpr auto kShipped = std::to_array<Shipped>({
    {"cuda", "cuda"},
    {"cuda", "cublaslt"},
    {"cuda", "cudnn"},
    {"hip", "hip"},
    {"hip", "hipblaslt"},
    {"cpu", "cpu"},
});

fs::path find_shipped_folder() {
  Dl_info info{};
  if (dladdr(&kShipped, &info) == 0 || info.dli_fname == nullptr) return {};
  std::error_code error;
  const fs::path library = fs::canonical(info.dli_fname, error);
  return error ? fs::path() : library.parent_path() / "hotplan";
}

// Found at load: the loader's path may be relative to a working directory that changes later.
const fs::path& shipped_folder() {
  static const fs::path& immortal = *new fs::path(find_shipped_folder());
  return immortal;
}
[[gnu::constructor]] void remember_shipped_folder() { static_cast<void>(shipped_folder()); }

std::string fault_in(const hotplan_provider& table) {
  if (table.struct_size < HOTPLAN_STRUCT_SIZE(hotplan_provider, reserved)) {
    return fmt::format("its table has a struct_size of only {}", table.struct_size);
  }
  if (table.abi_version == 0) return "it states no ABI version";
  if (table.name == nullptr || !is_name(table.name, kMaxProviderName)) {
    return "its name is not 1 to 31 of the characters a-z, 0-9, '_', '-' and '.'";
  }
  if (table.device_kind == nullptr || !is_name(table.device_kind, kMaxProviderName)) {
    return "it names no device kind";
  }
  if (table.open == nullptr || table.close == nullptr || table.offer == nullptr ||
      table.build == nullptr || table.run == nullptr || table.destroy == nullptr) {
    return "one of open, close, offer, build, run and destroy is null";
  }
  for (std::uint32_t index = 0; index < table.op_count; ++index) {
    if (table.ops == nullptr || table.ops[index] == nullptr ||
        table.ops[index]->struct_size < HOTPLAN_STRUCT_SIZE(hotplan_op_support, scalar_slots)) {
      return fmt::format("entry {} of its ops is null or too small", index);
    }
    const hotplan_op_support* const entry = table.ops[index];
    if (HOTPLAN_HAS_FIELD(hotplan_op_support, entry, candidate) && entry->candidate != nullptr &&
        !is_name(entry->candidate, kMaxCandidateName)) {
      return fmt::format("entry {} of its ops is for a candidate without a valid name", index);
    }
  }
  const auto* devices = static_cast<const device_table::Table*>(table.reserved);
  if (devices != nullptr && devices->version() != device_table::kVersion) {
    return "it belongs to another build of hotplan";
  }
  return {};
}

ProviderLibrary open_library(const fs::path& path) {
  ProviderLibrary library{.name = path.stem(), .path = path};
  const auto failed = [&](std::string reason) {
    library.failure = std::move(reason);
    return library;
  };
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) return failed(dlerror());
  const auto entry =
      reinterpret_cast<decltype(&hotplan_provider_entry)>(dlsym(handle, "hotplan_provider_entry"));
  if (entry == nullptr) return failed("it does not export hotplan_provider_entry");
  hotplan_message message{};
  const hotplan_provider* const table = entry(HOTPLAN_ABI_VERSION, &message);
  renew_exit_hook();
  if (table == nullptr) {
    return failed(message.text[0] == '\0' ? "its entry point returned null" : text_of(message));
  }
  if (std::string fault = fault_in(*table); !fault.empty()) return failed(std::move(fault));
  library.name = table->name;
  library.table = table;
  return library;
}

ProviderLibrary load(const fs::path& path) {
  static auto& loaded = *new std::map<fs::path, ProviderLibrary>;
  {
    const std::scoped_lock lock(process_mutex());
    if (const auto found = loaded.find(path); found != loaded.end()) return found->second;
  }
  ProviderLibrary library = open_library(path);
  if (library.table != nullptr) {
    const std::scoped_lock lock(process_mutex());
    loaded.emplace(path, library);
  }
  return library;
}

ProviderLibrary load_shipped(std::string_view name) {
  if (name == "cpu") return {.name = "cpu", .path = {}, .table = cpu::entry()};
  const fs::path path = shipped_folder() / fmt::format("{}.so", name);
  std::error_code error;
  if (path.is_absolute() && fs::exists(path, error)) return load(path);
  return {
      .name = std::string(name), .path = path, .failure = "this build of hotplan is without it"};
}

void add_user_path(const fs::path& given, std::vector<ProviderLibrary>& libraries) {
  std::error_code error;
  const fs::path path = fs::canonical(given, error);
  std::vector<fs::path> files;
  if (!error && fs::is_directory(path, error)) {
    for (fs::directory_iterator file(path, error), end; !error && file != end;
         file.increment(error)) {
      if (file->path().extension() == ".so") files.push_back(file->path());
    }
    std::ranges::sort(files);
  } else if (!error) {
    files.push_back(path);
  }
  if (error) libraries.push_back({.name = given.stem(), .path = given, .failure = error.message()});
  for (const fs::path& file : files) {
    if (std::ranges::count(libraries, file.string(), &ProviderLibrary::path) == 0) {
      libraries.push_back(load(file));
    }
  }
}

}  // namespace

std::vector<std::string_view> shipped_kinds() {
  std::vector<std::string_view> kinds;
  for (const Shipped& shipped : kShipped) {
    if (shipped.kind == shipped.name) kinds.push_back(shipped.kind);
  }
  return kinds;
}

ProviderLibrary shipped_device_provider(std::string_view kind) { return load_shipped(kind); }

std::vector<ProviderLibrary> shipped_providers(std::string_view kind) {
  std::vector<ProviderLibrary> libraries;
  for (const Shipped& shipped : kShipped) {
    if (shipped.kind == kind) libraries.push_back(load_shipped(shipped.name));
  }
  return libraries;
}

std::vector<ProviderLibrary> user_providers(std::span<const std::string> paths) {
  std::vector<ProviderLibrary> libraries;
  for (const std::string& path : paths) add_user_path(path, libraries);
  const char* const variable = secure_getenv("HOTPLAN_PROVIDER_PATH");
  for (const std::string_view entry : split(variable == nullptr ? "" : variable, ":")) {
    if (entry.starts_with('/')) {
      add_user_path(entry, libraries);
    } else if (!entry.empty()) {
      libraries.push_back({.name = fs::path(entry).stem(),
                           .path = std::string(entry),
                           .failure = "HOTPLAN_PROVIDER_PATH takes absolute paths only"});
    }
  }
  return libraries;
}

std::string text_of(const hotplan_message& message) {
  const std::size_t length = strnlen(message.text, sizeof message.text);
  return length == 0 ? "no reason given" : std::string(message.text, length);
}

}  // namespace hotplan::impl
