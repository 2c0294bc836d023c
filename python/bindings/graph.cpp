#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <hotplan/graph.hpp>
#include <hotplan/program.hpp>

#include <algorithm>
#include <memory>
#include <utility>

#include "bindings.hpp"

namespace hotplan::python {
namespace {

using nb::handle;

/// hotplan.Program
struct BoundProgram {
  Program program;
  Place place;
};

DType dtype_named(const Argument& name) {
  std::array<std::string_view, sdk::kTypes.size()> names;
  std::ranges::transform(sdk::kTypes, names.begin(), &sdk::TypeInfo::name);
  return static_cast<DType>(sdk::kTypes.at(name.choice(names)).dtype);
}

Dim dim_of(const Argument& dim) {
  if (PyUnicode_Check(dim.value.ptr())) return std::string(dim.text());
  if (PyIndex_Check(dim.value.ptr()) == 0) dim.expected("an int or an expression");
  return dim.integer();
}

std::vector<Dim> dims_of(const Argument& list) {
  const std::string each = "each of " + std::string(list.name);
  std::vector<Dim> dims;
  for (const handle item : list.items()) dims.push_back(dim_of({list.function, each, item}));
  return dims;
}

std::vector<Dim> strides_of(std::string_view function, handle strides) {
  return strides.is_none() ? std::vector<Dim>() : dims_of({function, "strides", strides});
}

Graph& declare_scalar(Graph& self, handle name, handle dtype, handle default_value,
                      handle constant) {
  const Argument fixed{"scalar", "constant", constant};
  const Argument preset{"scalar", "default", default_value};
  if (fixed.given() && preset.given()) fixed.wrong_value("and default exclude each other");
  const DType type = dtype_named({"scalar", "dtype", dtype});
  return self.scalar(Argument{"scalar", "name", name}.text(),
                     fixed.given()    ? GraphScalar::constant(fixed.number(), type)
                     : preset.given() ? GraphScalar::with_default(preset.number(), type)
                                      : GraphScalar::runtime(type));
}

Graph& declare_view(Graph& self, handle name, handle of, handle sizes, handle strides,
                    handle offset) {
  return self.view(Argument{"view", "name", name}.text(), Argument{"view", "of", of}.text(),
                   dims_of({"view", "sizes", sizes}), strides_of("view", strides),
                   dim_of({"view", "offset", offset}));
}

Graph& add_op(Graph& self, handle op, const nb::kwargs& arguments) {
  std::vector<hotplan::Argument> named;
  for (const auto& [key, value] : arguments) {
    const Argument argument{"add", Argument{"add", "a name", key}.text(), value};
    if (PyUnicode_Check(value.ptr())) {
      named.emplace_back(std::string(argument.name), std::string(argument.text()));
    } else if (argument.given()) {
      if (PyNumber_Check(value.ptr()) == 0) argument.expected("a name or a number");
      named.emplace_back(std::string(argument.name), argument.number());
    }
  }
  return self.add(Argument{"add", "op", op}.text(), named);
}

nb::dict size_ranges(const Graph& self) {
  nb::dict ranges;
  for (const GraphSize& size : self.sizes()) {
    ranges[size.name.c_str()] = nb::make_tuple(size.least, size.most);
  }
  return ranges;
}

BoundProgram compile(BoundContext& self, handle graph, const nb::kwargs& options) {
  const Call call("compile", self.place, options);
  if (!nb::isinstance<Graph>(graph)) call.argument("graph", graph).expected("a hotplan.Graph");
  // Another thread may change the original meanwhile.
  const Graph copy = nb::cast<Graph>(graph);
  return {interruptible([&] { return self.context.compile(copy, call.options()); }), self.place};
}

/// NumPy's scalars are buffers too, but unlike arrays they have no length slot.
bool is_number(handle value) {
  return PyNumber_Check(value.ptr()) != 0 && !nb::hasattr(value.type(), "__len__");
}

/// A run's values, with what keeps its arrays alive. hotplan.Bindings
class BoundValues {
 public:
  explicit BoundValues(const BoundProgram& program)
      : program_(program), bindings_(program.program) {}

  void run(handle values, const nb::kwargs& options) {
    if (std::exchange(running_, true))
      Argument{"run", "the bindings", {}}.wrong_value("are in use by another call");
    const std::unique_ptr<bool, void (*)(bool*)> done(&running_, [](bool* flag) { *flag = false; });
    // The copy stays as it is, whatever other threads do to the original.
    nb::dict given;
    if (!nb::hasattr(values, "keys")) Argument{"run", "values", values}.expected("a mapping");
    given.update(values);
    for (const auto& [key, value] : given) {
      if (first_key_.is_valid() && !first_key_.equal(key)) continue;
      if (is_number(value)) continue;
      first_key_ = nb::borrow(key);
      first_ = nb::borrow(value);
    }
    Call call("run", program_.place, options, first_.is_valid() ? name_of(first_key_) : "", first_);
    for (const auto& [key, value] : given) set(key, call.argument(name_of(key), value), call);
    without_gil([&] { program_.program.run(bindings_, call.options()); });
  }

 private:
  static std::string_view name_of(handle key) {
    return Argument{"run", "each key of values", key}.text();
  }

  void set(handle key, const Argument& named, Call& call) {
    if (is_number(named.value)) {
      bindings_.set(PyIndex_Check(named.value.ptr()) != 0 ? NamedValue(named.name, named.integer())
                                                          : NamedValue(named.name, named.number()));
      return;
    }
    const std::size_t earlier = call.kept().size();
    const Tensor tensor = call.tensor(named.name, named.value);
    nb::object kept = nb::borrow(named.value);
    for (const nb::object& owner : call.kept().subspan(earlier)) kept = nb::make_tuple(kept, owner);
    bindings_.set({named.name, tensor});
    arrays_[key] = kept;
  }

  BoundProgram program_;
  Bindings bindings_;
  nb::dict arrays_;
  /// The first array that was given, which names the default stream.
  nb::object first_key_;
  nb::object first_;
  bool running_ = false;
};

nb::list steps_of(const BoundProgram& self) {
  nb::list steps;
  for (const StepInfo& step : self.program.steps()) steps.append(step);
  return steps;
}

// The builders return the graph itself.
constexpr auto kSelf = nb::rv_policy::none;

void bind_size(nb::class_<Graph>& graph, const char* function, decltype(&Graph::size) method,
               const char* doc) {
  graph.def(
      function,
      [=](Graph& self, handle name, handle least, handle most) -> Graph& {
        return (self.*method)(Argument{function, "name", name}.text(),
                              Argument{function, "least", least}.integer(),
                              Argument{function, "most", most}.integer());
      },
      parameter("name"), parameter("least"), parameter("most"), kSelf, doc);
}

void bind_tensor(nb::class_<Graph>& graph, const char* function, decltype(&Graph::input) method,
                 const char* doc) {
  graph.def(
      function,
      [=](Graph& self, handle name, handle dtype, handle sizes, handle strides) -> Graph& {
        return (self.*method)(Argument{function, "name", name}.text(),
                              dtype_named({function, "dtype", dtype}),
                              dims_of({function, "sizes", sizes}), strides_of(function, strides));
      },
      parameter("name"), parameter("dtype"), parameter("sizes"), parameter("strides") = nb::none(),
      kSelf, doc);
}

}  // namespace

void bind_graphs(nb::module_& module, ContextClass& context) {
  nb::class_<Graph> graph(module, "Graph", "A list of ops over named tensors, sizes and scalars.");
  bind_size(graph, "size", &Graph::size, "Declares a size and its range.");
  bind_size(graph, "set_range", &Graph::set_range, "Changes the range of a declared size.");
  bind_tensor(graph, "input", &Graph::input, "Declares a tensor that ops only read.");
  bind_tensor(graph, "output", &Graph::output, "Declares a tensor that ops write.");
  bind_tensor(graph, "virtual_tensor", &Graph::virtual_tensor, "Declares a temporary.");
  graph.def(nb::init<>())
      .def("scalar", declare_scalar, parameter("name"), parameter("dtype") = "f32", nb::kw_only(),
           parameter("default") = nb::none(), parameter("constant") = nb::none(), kSelf,
           "Declares a scalar. With neither a default nor a constant, each run must give it.")
      .def("view", declare_view, parameter("name"), parameter("of"), parameter("sizes"),
           parameter("strides") = nb::none(), parameter("offset") = 0, kSelf,
           "Declares part of another tensor's memory, from offset elements on.")
      .def("add", add_op, parameter("op"), nb::arg("arguments"), kSelf,
           "Appends an op. Its arguments are names, option words and constants.")
      // Leaves the keyword `op` to reduce.
      .def("add", add_op, nb::arg(), nb::arg("arguments"), kSelf)
      .def_static(
          "load", [](handle path) { return Graph::load(Argument{"load", "path", path}.path()); },
          parameter("path"))
      .def_static(
          "from_json",
          [](handle text) { return Graph::from_json(Argument{"from_json", "text", text}.text()); },
          parameter("text"))
      .def(
          "save",
          [](const Graph& self, handle path) { self.save(Argument{"save", "path", path}.path()); },
          parameter("path"))
      .def("to_json", &Graph::to_json)
      .def_prop_ro("sizes", size_ranges, "Each size's least and greatest value.")
      .def_prop_ro("op_names", &Graph::op_names)
      .def("__getstate__", &Graph::to_json)
      .def("__setstate__",
           [](Graph* self, const std::string& text) { new (self) Graph(Graph::from_json(text)); });

  nb::class_<StepInfo>(module, "StepInfo",
                       "One of a graph's ops, or several that compile has fused.")
      .def_ro("op", &StepInfo::op)
      .def_ro("graph_ops", &StepInfo::graph_ops)
      .def_ro("condition", &StepInfo::condition)
      .def_ro("line", &StepInfo::line)
      .def("__repr__", [](const StepInfo& self) {
        return nb::str("StepInfo(op={!r}, graph_ops={}, condition={!r})")
            .format(self.op, self.graph_ops, self.condition);
      });

  nb::class_<BoundProgram>(module, "Program", "A compiled graph. It keeps its plans pinned.")
      .def(
          "run",
          [](const BoundProgram& self, handle values, const nb::kwargs& options) {
            BoundValues(self).run(values, options);
          },
          parameter("values"), nb::arg("options"),
          "Runs on the arrays, sizes and scalars of a mapping by name.")
      .def_prop_ro("steps", steps_of, "In the order of a run. They show what was fused.")
      .def_prop_ro("workspace_size",
                   [](const BoundProgram& self) { return self.program.workspace_size(); })
      .def_prop_ro("plan_count", [](const BoundProgram& self) { return self.program.plan_count(); })
      .def(
          "serialize",
          [](const BoundProgram& self) {
            return to_bytes(interruptible([&] { return self.program.serialize(); }));
          },
          "A plan file's bytes, of this program's plans only.");

  nb::class_<BoundValues>(module, "Bindings",
                          "The values of a program's runs, for one thread at a time.")
      .def(
          "__init__",
          [](BoundValues* self, handle program) {
            if (!nb::isinstance<BoundProgram>(program))
              Argument{"Bindings", "program", program}.expected("a hotplan.Program");
            new (self) BoundValues(nb::cast<const BoundProgram&>(program));
          },
          parameter("program"))
      .def("run", &BoundValues::run, parameter("values"), nb::arg("options"),
           "Sets these values and runs. Each stays until it is given again.");

  context.def("compile", compile, parameter("graph"), nb::arg("options"),
              "Checks a graph, and prepares every op over the ranges of its sizes.");
}

}  // namespace hotplan::python
