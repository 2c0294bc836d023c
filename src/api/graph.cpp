#include <hotplan/graph.hpp>

#include "api/access.hpp"
#include "core/files.hpp"
#include "graph/graph_file.hpp"

namespace hotplan {
namespace {

template <class Body>
decltype(auto) in_graph(const Body& body) {
  return impl::as_errors([&] { return impl::located([] { return "Graph"; }, body); });
}

}  // namespace

using impl::Access;
using impl::as_errors;
using impl::TensorRole;

Graph::Graph() : state_(as_errors([] { return std::make_shared<impl::GraphData>(); })) {}

impl::GraphData& Graph::own() {
  const impl::GraphData& shared = Access::state(*this);
  if (state_.use_count() > 1) state_ = std::make_shared<impl::GraphData>(shared);
  return *state_;
}

Graph Graph::load(const std::filesystem::path& path) {
  Graph graph;
  as_errors([&] {
    const impl::FileBytes bytes = impl::read_existing_file(
        path.native(), impl::kMaxGraphFileBytes,
        [&](std::string_view start) { impl::check_graph_start(start, path.native()); });
    *graph.state_ = impl::read_graph({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                                     path.native());
  });
  return graph;
}

Graph Graph::from_json(std::string_view text) {
  Graph graph;
  as_errors([&] { *graph.state_ = impl::read_graph(text, "Graph"); });
  return graph;
}

void Graph::save(const std::filesystem::path& path) const {
  const std::string text = to_json();
  as_errors([&] { impl::write_file(path.native(), std::as_bytes(std::span(text))); });
}

std::string Graph::to_json() const {
  return as_errors([&] { return impl::write_graph(Access::state(*this)); });
}

std::uint32_t Graph::reader_version() const { return impl::reader_version(Access::state(*this)); }

Graph& Graph::size(std::string_view name, std::int64_t least, std::int64_t most) {
  in_graph([&] { own().add_size(name, least, most); });
  return *this;
}

Graph& Graph::set_range(std::string_view name, std::int64_t least, std::int64_t most) {
  in_graph([&] { own().set_range(name, least, most); });
  return *this;
}

Graph& Graph::scalar(std::string_view name, const GraphScalar& scalar) {
  in_graph([&] { own().add_scalar(name, scalar); });
  return *this;
}

Graph& Graph::input(std::string_view name, DType dtype, const std::vector<Dim>& sizes,
                    const std::vector<Dim>& strides) {
  in_graph([&] { own().add_tensor(name, TensorRole::input, dtype, sizes, strides); });
  return *this;
}

Graph& Graph::output(std::string_view name, DType dtype, const std::vector<Dim>& sizes,
                     const std::vector<Dim>& strides) {
  in_graph([&] { own().add_tensor(name, TensorRole::output, dtype, sizes, strides); });
  return *this;
}

Graph& Graph::virtual_tensor(std::string_view name, DType dtype, const std::vector<Dim>& sizes,
                             const std::vector<Dim>& strides) {
  in_graph([&] { own().add_tensor(name, TensorRole::in_workspace, dtype, sizes, strides); });
  return *this;
}

Graph& Graph::view(std::string_view name, std::string_view of, const std::vector<Dim>& sizes,
                   const std::vector<Dim>& strides, const Dim& offset) {
  in_graph([&] { own().add_view(name, of, sizes, strides, offset); });
  return *this;
}

Graph& Graph::add(std::string_view op, const std::vector<Argument>& arguments) {
  in_graph([&] { own().add_op(op, arguments); });
  return *this;
}

std::vector<GraphSize> Graph::sizes() const { return Access::state(*this).sizes(); }

GraphScalar Graph::scalar(std::string_view name) const {
  const impl::GraphData& graph = Access::state(*this);
  return graph.scalars()[in_graph([&] { return graph.index_of(name, impl::NameKind::scalar); })]
      .scalar;
}

std::vector<std::string> Graph::op_names() const {
  std::vector<std::string> names;
  for (const impl::GraphOp& op : Access::state(*this).ops())
    names.emplace_back(op.op->schema().name);
  return names;
}

}  // namespace hotplan
