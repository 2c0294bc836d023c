#pragma once

#include <cstdio>
#include <string>
#include <utility>
#include <vector>

namespace hotplan::bench {

/// Figures beside their targets. It prints as scorecard.py does, which also reads the rows back.
class Scorecard {
 public:
  void at_most(std::string what, double figure, double target) {
    rows_.push_back({std::move(what), figure, "<=", target, figure <= target});
  }
  void at_least(std::string what, double figure, double target) {
    rows_.push_back({std::move(what), figure, ">=", target, figure >= target});
  }

  void print() const {
    std::printf("\n%16s%11s\n", "measured", "target");
    for (const Row& row : rows_) {
      std::printf("%-6s %9.4g  %s %6.4g  %s\n", row.met ? "met" : "MISSED", row.figure,
                  row.relation, row.target, row.what.c_str());
    }
  }

 private:
  struct Row {
    std::string what;
    double figure;
    const char* relation;
    double target;
    bool met;
  };

  std::vector<Row> rows_;
};

}  // namespace hotplan::bench
