#include "plugin/host/script.hpp"

#include <unistd.h>
#include <hotplan/plugin.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

#include "gpu/fresh_process.hpp"
#include "plugin/host/cases.hpp"
#include "plugin/host/operands.hpp"

namespace hotplan::host {
namespace {

namespace fs = std::filesystem;

constexpr int kInferences = 1000;
constexpr int kDraws = 12;
constexpr const char* kLoadOption = "--load";

/// A layer of an engine, which remembers the workspace that the build asked for.
struct Stage {
  std::string name;
  Case of;
  std::unique_ptr<Layer> layer{};
  std::size_t workspace_bytes = 0;
};

std::vector<Stage> stages_of(const std::string& group, const std::vector<Case>& cases) {
  std::vector<Stage> stages;
  stages.reserve(cases.size());
  for (const Case& one : cases) stages.push_back({group + std::to_string(stages.size()), one});
  return stages;
}

std::size_t configure(Layer& layer, DType dtype, const Profile& profile) {
  return layer.configure(described(dtype, profile.min), described(dtype, profile.opt),
                         described(dtype, profile.max));
}

class Script {
 public:
  Script(Registry& registry, Device& device)
      : registry_(registry), device_(device), context_(shared_context(device.name())) {}

  int failures() const { return failures_; }

  void build_and_run() {
    for (Stage& stage : fixed_) build(stage);
    expect_count("builds for the fixed layers", context_.stats().builds, kDistinctShapes);
    const std::uint64_t queries = context_.stats().queries;
    run_fixed(kInferences, true);
    expect_count("builds after the inferences", context_.stats().builds, kDistinctShapes);
    expect_count("queries during them", context_.stats().queries - queries, 0);
    for (Stage& stage : dynamic_) build(stage);
    run_dynamic();
  }

  void save(const fs::path& folder) {
    for (std::vector<Stage>* stages : {&fixed_, &dynamic_}) {
      for (Stage& stage : *stages) {
        const std::vector<std::byte> bytes = stage.layer->serialize();
        std::ofstream file(folder / stage.name, std::ios::binary);
        file << stage.workspace_bytes << ' ';
        file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
        expect(stage.name + " is saved", file.flush().good());
      }
    }
  }

  void load_and_run(const fs::path& folder) {
    for (Stage& stage : fixed_) load(stage, folder);
    run_fixed(2, false);
    expect_count("plans restored for the fixed layers", context_.stats().restored, kDistinctShapes);
    expect_count("builds, with those", context_.stats().builds, kDistinctShapes);
    for (Stage& stage : dynamic_) load(stage, folder);
    expect_count("queries after the load", context_.stats().queries, 0);
    run_dynamic();
  }

 private:
  void expect(const std::string& what, bool holds) {
    if (holds) return;
    ++failures_;
    std::cout << "FAILED: " << what << '\n';
  }

  void expect_count(const std::string& what, std::uint64_t count, std::uint64_t wanted) {
    std::cout << what << ": " << count << '\n';
    expect(what + " should be " + std::to_string(wanted), count == wanted);
  }

  void check(const Stage& stage, const std::string& when, const Operands& operands,
             const Buffer& workspace) {
    const std::string fault = operands.take_fault();
    expect(stage.name + ", " + when + ": " + fault, fault.empty());
    expect(stage.name + ", " + when + ": it stays in its workspace", workspace.guard_intact());
  }

  void enqueue(Layer& layer, const Operands& operands, const Buffer& workspace) {
    layer.set_shapes(operands.inputs(), operands.output());
    layer.enqueue(operands.inputs(), operands.output(), workspace.data(), device_.stream());
  }

  /// The builder times a clone for each profile, at `opt`. The one that it keeps has seen none.
  void build(Stage& stage) {
    std::unique_ptr<Layer> original = registry_.create(stage.of.work);
    stage.layer = original->clone();
    original.reset();
    for (const Profile& profile : stage.of.profiles) {
      const std::unique_ptr<Layer> timed = stage.layer->clone();
      const Operands operands(device_, stage.of, profile.opt, random_);
      expect(stage.name + " tells its output's shape",
             std::ranges::equal(timed->output_shape(operands.inputs()), operands.output().sizes()));
      const std::size_t bytes = configure(*timed, stage.of.dtype, profile);
      stage.workspace_bytes = std::max(stage.workspace_bytes, bytes);
      const Buffer workspace(device_, bytes);
      enqueue(*timed->attach(), operands, workspace);
      check(stage, "in the builder", operands, workspace);
    }
  }

  void load(Stage& stage, const fs::path& folder) {
    std::ifstream file(folder / stage.name, std::ios::binary);
    (file >> stage.workspace_bytes).ignore();
    const std::vector<char> text(std::istreambuf_iterator<char>(file), {});
    const auto bytes = std::as_bytes(std::span(text));
    stage.layer = registry_.load(stage.of.work, {bytes.begin(), bytes.end()})->attach();
  }

  /// Every inference has other addresses than the last.
  void run_fixed(int inferences, bool reconfigure) {
    std::vector<Buffer> workspaces;
    std::array<std::vector<Operands>, 2> sets;
    for (Stage& stage : fixed_) {
      stage.layer = stage.layer->attach();
      workspaces.emplace_back(device_, stage.workspace_bytes);
      for (auto& set : sets) set.emplace_back(device_, stage.of, stage.of.profiles[0].opt, random_);
    }
    const auto infer = [&](const std::vector<Operands>& set) {
      for (std::size_t index = 0; index < fixed_.size(); ++index) {
        const Stage& stage = fixed_[index];
        if (reconfigure) {
          const std::size_t bytes = configure(*stage.layer, stage.of.dtype, stage.of.profiles[0]);
          if (bytes != stage.workspace_bytes) expect(stage.name + " keeps its workspace", false);
        }
        enqueue(*stage.layer, set[index], workspaces[index]);
      }
    };
    const auto check_all = [&](const std::string& when, const std::vector<Operands>& set) {
      for (std::size_t index = 0; index < fixed_.size(); ++index) {
        check(fixed_[index], when, set[index], workspaces[index]);
      }
    };
    for (int inference = 0; inference < inferences; ++inference) {
      infer(sets.at(inference % 2));
      if (inference < 2 || inference % 111 == 0) {
        check_all("inference " + std::to_string(inference), sets.at(inference % 2));
      }
    }
    for (const Manner& manner : device_.manners()) {
      for (const Operands& operands : sets[0]) operands.take_fault();
      manner.run([&] { infer(sets[0]); });
      check_all(manner.name, sets[0]);
    }
  }

  void run_dynamic() {
    for (Stage& stage : dynamic_) {
      const Buffer workspace(device_, stage.workspace_bytes);
      for (const Profile& profile : stage.of.profiles) {
        std::vector<std::vector<Shape>> calls{profile.min, profile.opt, profile.max};
        for (int draw = 0; draw < kDraws; ++draw) calls.push_back(stage.of.draw(profile, random_));
        for (std::size_t call = 0; call < calls.size(); ++call) {
          const Operands operands(device_, stage.of, calls[call], random_);
          enqueue(*stage.layer, operands, workspace);
          check(stage, "shape " + std::to_string(call), operands, workspace);
        }
      }
    }
    expect_count("calls that had to plan", context_.stats().misses, 0);
    expect_count("bytes of the context's own workspace", context_.stats().workspace_bytes, 0);
  }

  Registry& registry_;
  Device& device_;
  Context context_;
  std::vector<Stage> fixed_ = stages_of("fixed", fixed_cases());
  std::vector<Stage> dynamic_ = stages_of("dynamic", dynamic_cases());
  std::mt19937 random_{9};
  int failures_ = 0;
};

}  // namespace

int replay(Registry& registry, Device& device, const std::vector<std::string>& arguments) {
  std::cout << std::unitbuf;
  const fs::path folder =
      fs::temp_directory_path() / ("hotplan-engine-" + std::to_string(getpid()));
  int failures = 1;
  try {
    Script script(registry, device);
    if (arguments.size() >= 2 && arguments.end()[-2] == kLoadOption) {
      script.load_and_run(arguments.back());
      bench::send_to_parent(script.failures());
      return 0;
    }
    script.build_and_run();
    fs::create_directory(folder);
    script.save(folder);
    std::vector<std::string> again = arguments;
    again.insert(again.end(), {kLoadOption, folder});
    std::cout << "In a new process:\n";
    failures = script.failures() + bench::in_fresh_process<int>(again);
  } catch (const std::exception& error) {
    std::cout << "FAILED: " << error.what() << '\n';
  }
  fs::remove_all(folder);
  std::cout << "The host on " << device.name() << " had " << failures << " failures\n";
  return failures == 0 ? 0 : 1;
}

}  // namespace hotplan::host
