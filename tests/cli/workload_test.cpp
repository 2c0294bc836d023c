#include <vector>

#include "shell.hpp"

namespace hotplan::testing {
namespace {

using namespace std::string_literals;

constexpr const char* kPlain = "gemm m=1..4 n=3 k=2\ngemm dtype=bf16 m=2 n=3 k=4 b=transposed\n";

std::string as_utf16(std::string_view ascii, bool little_endian) {
  std::string bytes = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char c : ascii) bytes += little_endian ? std::string{c, '\0'} : std::string{'\0', c};
  return bytes;
}

class CliWorkload : public Shell {
 protected:
  std::vector<std::string> lines_of(const std::string& arguments) const {
    const Json result = json_of("hotplan run --calls 2 " + arguments);
    std::vector<std::string> lines;
    for (const Json& line : result.at("lines")) lines.push_back(line.at("line"));
    return lines;
  }
};

TEST_F(CliWorkload, ReadsFilesAsPeopleSaveThem) {
  write("plain.txt", kPlain);
  const std::vector<std::string> expected = lines_of("plain.txt");
  ASSERT_EQ(expected.size(), 2);
  for (
      const std::string& bytes : {
          "\xef\xbb\xbfgemm m=1..4 n=3 k=2\r\ngemm dtype=bf16 m=2 n=3 k=4 b=transposed\r\n\x1a"s,
          "gemm m=1..4 n=3 k=2\rgemm dtype=bf16 m=2 n=3 k=4 b=transposed"s,
          "# caf\xe9\n\n \tgemm\tm=1..4  n=3 k=2 # x=1\n \ngemm dtype=bf16 m=2 n=3 k=4 b=transposed"s,
          "GEMM M=1..4\xc2\xa0N=3 K=2\nGemm DType=BF16 m=2 n=3 k=4 B=Transposed\n"s,
          as_utf16(kPlain, true),
          as_utf16(kPlain, false),
      }) {
    write("my model=2.txt", bytes);
    EXPECT_EQ(lines_of("'my model=2.txt'"), expected) << bytes;
  }
}

TEST_F(CliWorkload, TellsGraphsFromLinesHoweverTheyAreSaved) {
  const std::string graph = R"({"hotplan_graph": 1, "sizes": {"s": [1, 3]}, "ops": []})";
  for (const std::string& bytes :
       {as_utf16("// a graph\r\n" + graph, true), "/* caf\xe9 */\xc2\xa0" + graph + "\r\n\x1a"}) {
    write("mon modèle (2).JSON", bytes);
    EXPECT_EQ(lines_of("'mon modèle (2).JSON'"), std::vector{"graph of 0 ops, s=1..3"s}) << bytes;
  }
  write("graph", "# a graph\n" + graph);
  expect_refusal("hotplan run graph", 2, "graph: parse error at line 1");
  write("lines", "// two lines\n"s + kPlain);
  expect_refusal("hotplan run lines", 2, "lines:1: '//' is not an op");
}

TEST_F(CliWorkload, TakesLinesQuotedOrNotAndMixedWithFiles) {
  write("plain.txt", kPlain);
  write("k=2.txt", "gemm m=1..4 n=3 k=2");
  const std::vector<std::string> expected = lines_of("plain.txt");
  EXPECT_EQ(lines_of("gemm m=1..4 n=3 k=2 'gemm dtype=bf16 m=2 n=3 k=4 b=transposed'"), expected);
  EXPECT_EQ(lines_of("k=2.txt gemm dtype=bf16 m=2 n=3 k=4 b=transposed"), expected);
  EXPECT_EQ(lines_of("- <plain.txt"), expected);
}

TEST_F(CliWorkload, NamesEveryBadLineBeforeAnythingRuns) {
  write("w.txt", "gemm m=4 n=4 k=4\r\n\r\ngemm m=4 n=4 k=four\r\n# fine\r\ngemn m=4\r\n");
  const ShellResult result = sh("hotplan run w.txt");
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err, ContainsRegex("^hotplan: w.txt:3: .*four.*\nhotplan: w.txt:5: .*gemn"));
  EXPECT_EQ(result.out, "");
  expect_refusal("hotplan run 'gemm m=1 n=1 k=1' 'gemm m=9..1 n=1 k=1'", 2, "argument 2: ");
}

TEST_F(CliWorkload, ReadsAsMuchAsIsRecorded) {
  const std::string_view plain = kPlain;
  write("w.txt", std::string((16 << 20) - plain.size() - 1, '#') + '\n' + kPlain);
  EXPECT_EQ(lines_of("w.txt").size(), 2);
}

TEST_F(CliWorkload, RefusesWhatIsNoWorkload) {
  write("empty.txt", "# nothing yet\n");
  write("binary", "\177ELF\0\0"s);
  write("huge.txt", kPlain + std::string(16 << 20, '\n'));
  expect_refusal("hotplan run missing.txt", 2, "missing.txt: No such file");
  expect_refusal("hotplan run .", 2, "Is a directory");
  expect_refusal("hotplan run empty.txt", 2, "empty.txt: holds no problem line");
  expect_refusal("hotplan run binary", 2, "binary: not a text file");
  expect_refusal("hotplan run huge.txt", 2, "at most 16 MiB");
  expect_refusal("yes nonsense | head -n 25 | hotplan run -", 2, "and 15 more");
  expect_refusal("yes nonsense | head -n 5000 | hotplan run -", 2, "and at least 990 more");
}

}  // namespace
}  // namespace hotplan::testing
