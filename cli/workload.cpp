#include "workload.hpp"

#include <fmt/format.h>
#include <hotplan/error.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <memory>
#include <string_view>
#include <system_error>

#include "common.hpp"

namespace hotplan::cli {
namespace {

/// The size at which HOTPLAN_RECORD stops.
constexpr std::size_t kMostBytes = std::size_t{16} << 20;
constexpr std::size_t kMostErrorsShown = 10;
/// A large file of another kind would otherwise take many seconds to refuse.
constexpr std::size_t kMostErrors = 1000;

[[noreturn]] void reject(const std::string& name, std::string_view reason) {
  throw Failure(Exit::bad_input, fmt::format("{}: {}", name, reason));
}

std::string read_stream(std::FILE* stream, const std::string& name) {
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (bytes.size() <= kMostBytes && std::feof(stream) == 0 && std::ferror(stream) == 0) {
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), stream));
  }
  if (std::ferror(stream) != 0) reject(name, std::generic_category().message(errno));
  if (bytes.size() > kMostBytes) reject(name, "a workload file has at most 16 MiB");
  return bytes;
}

std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) reject(path, std::generic_category().message(errno));
  return read_stream(file.get(), path);
}

/// Windows PowerShell writes UTF-16. Only comments can hold more than ASCII, so the rest may go.
std::string narrow_utf16(std::string_view bytes, bool little_endian) {
  std::string text;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const unsigned low = static_cast<unsigned char>(bytes[little_endian ? i : i + 1]);
    const unsigned high = static_cast<unsigned char>(bytes[little_endian ? i + 1 : i]);
    const unsigned unit = high << 8 | low;
    if (unit == 0xa0 || unit == 0xfeff) {
      text += ' ';
    } else {
      text += unit < 0x80 ? static_cast<char>(unit) : '?';
    }
  }
  return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string plain_text(std::string text, const std::string& name) {
  const bool little_endian = text.starts_with("\xff\xfe");
  if (little_endian || text.starts_with("\xfe\xff")) text = narrow_utf16(text, little_endian);
  if (text.find('\0') != std::string::npos) reject(name, "not a text file; save it as UTF-8");
  // A byte order mark, which joined files have in the middle too, a no-break space, a form feed
  // and the end-of-file mark of DOS.
  for (const char* blank : {"\xef\xbb\xbf", "\xc2\xa0", "\f", "\x1a"}) {
    text = replace_all(text, blank, " ");
  }
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

bool is_file(const std::string& argument) {
  std::error_code unusable_name;
  return argument == "-" || std::filesystem::exists(argument, unusable_name);
}

/// Whether the argument starts with a key=value word, and so belongs to the line before it.
bool continues_line(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  return equals < argument.find_first_of(" \t/") && !is_file(argument);
}

/// No problem line starts with a brace, and only a graph has one after comments of either kind.
bool is_graph(std::string_view text, const std::string& name) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
    if (!text.starts_with('#') && !text.starts_with("//")) break;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  return name.ends_with(".json") || text.starts_with('{') || text.starts_with("/*");
}

class Reader {
 public:
  void add_graph(const std::string& text, const std::string& name) {
    try {
      workload_.push_back({name, GraphWork{Graph::from_json(text)}});
    } catch (const Error& error) {
      const std::string_view message = error.what();
      errors_.push_back(name +
                        std::string(message.substr(std::min(message.find(':'), message.size()))));
    }
  }

  /// Returns the number of problem lines, good or bad.
  std::size_t add_text(const std::string& text, const std::string& name, bool numbered) {
    std::size_t count = 0;
    for (std::size_t start = 0, number = 1; start < text.size(); ++number) {
      const std::size_t end = std::min(text.find('\n', start), text.size());
      std::string_view line = std::string_view(text).substr(start, end - start);
      start = end + 1;
      line = line.substr(0, line.find('#'));
      line = line.substr(0, line.find_last_not_of(" \t") + 1);
      if (line.empty()) continue;
      add_line(line, numbered ? fmt::format("{}:{}", name, number) : name);
      ++count;
      if (errors_.size() >= kMostErrors) break;
    }
    return count;
  }

  Workload finish() && {
    if (errors_.empty()) return std::move(workload_);
    if (errors_.size() > kMostErrorsShown) {
      errors_[kMostErrorsShown] =
          fmt::format("and {}{} more", errors_.size() >= kMostErrors ? "at least " : "",
                      errors_.size() - kMostErrorsShown);
      errors_.resize(kMostErrorsShown + 1);
    }
    throw Failure(Exit::bad_input, fmt::to_string(fmt::join(errors_, "\nhotplan: ")));
  }

 private:
  void add_line(std::string_view line, const std::string& origin) {
    try {
      workload_.push_back({origin, Envelope(line).line()});
    } catch (const Error& error) {
      errors_.push_back(origin + ": " + error.what());
    }
  }

  Workload workload_;
  std::vector<std::string> errors_;
};

}  // namespace

Workload read_workload(const std::vector<std::string>& arguments, const GraphFlags& flags) {
  Reader reader;
  for (std::size_t i = 0; i < arguments.size();) {
    std::string name = fmt::format("argument {}", i + 1);
    std::string text = arguments[i++];
    while (i < arguments.size() && continues_line(arguments[i])) text += " " + arguments[i++];

    const bool file = is_file(text) || text.find('=') == std::string::npos;
    if (file) {
      name = text == "-" ? "<stdin>" : text;
      text = text == "-" ? read_stream(stdin, name) : read_file(name);
    }
    text = plain_text(std::move(text), name);
    if (file && is_graph(text, name)) {
      reader.add_graph(text, name);
    } else if (reader.add_text(text, name, file) == 0) {
      reject(name, "holds no problem line");
    }
  }
  Workload workload = std::move(reader).finish();
  std::vector<GraphWork*> graphs;
  for (WorkloadLine& line : workload) {
    if (auto* const graph = std::get_if<GraphWork>(&line.content)) graphs.push_back(graph);
  }
  cli::apply(flags, graphs);
  return workload;
}

std::string encode_for_child(const Workload& workload) {
  std::string bytes;
  for (const WorkloadLine& line : workload) bytes += line.origin + '\0' + line.text() + '\n';
  return bytes;
}

Workload read_from_parent() {
  Workload workload;
  std::string origin;
  std::string line;
  while (std::getline(std::cin, origin, '\0') && std::getline(std::cin, line)) {
    workload.push_back({origin, line});
  }
  return workload;
}

}  // namespace hotplan::cli
