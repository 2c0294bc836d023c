#include <hotplan/hotplan.hpp>
#include <hotplan/sdk/types.hpp>

#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <stdexcept>
#include <string>

namespace hotplan::test {
namespace {

TEST(Types, EveryRowIsFoundByItsNumberAndHasAllItsBits) {
  for (const sdk::TypeInfo& type : sdk::kTypes) {
    EXPECT_EQ(sdk::find_type(type.dtype), &type) << type.name;
    if (type.kind != sdk::TypeKind::floating_point) continue;
    EXPECT_EQ(1 + type.exponent_bits + type.fraction_bits, 8 * type.bytes) << type.name;
  }
  EXPECT_EQ(sdk::type_info(HOTPLAN_DTYPE_F64).exponent_mask(),
            std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity()));
}

TEST(Types, AGraphFileTakesEveryNameOfEveryRow) {
  for (const sdk::TypeInfo& type : sdk::kTypes) {
    Graph graph;
    graph.input("x", static_cast<DType>(type.dtype), {1});
    const std::string json = graph.to_json();
    const std::string printed = type.name;
    for (const std::string name : {type.name, type.array_name, type.alias}) {
      std::string other = json;
      other.replace(other.find('"' + printed + '"') + 1, printed.size(), name);
      if (name.empty()) {
        EXPECT_THROW(Graph::from_json(other), Error);
      } else {
        EXPECT_EQ(Graph::from_json(other).to_json(), json);
      }
    }
  }
}

TEST(Types, DispatchRefusesWhatItsListLacks) {
  const auto size_of = [](std::int32_t dtype) {
    return sdk::visit_type<float, double>(dtype, [](auto value) { return sizeof value; });
  };
  EXPECT_EQ(size_of(HOTPLAN_DTYPE_F32), 4);
  EXPECT_EQ(size_of(HOTPLAN_DTYPE_F64), 8);
  const auto next = static_cast<std::int32_t>(sdk::kTypes.size() + 1);
  for (const std::int32_t dtype : {-1, 0, next}) {
    EXPECT_EQ(sdk::element_size(dtype), 0);
    EXPECT_THROW(sdk::type_info(dtype), std::invalid_argument);
    EXPECT_THROW(size_of(dtype), std::invalid_argument);
  }
  EXPECT_THROW(size_of(HOTPLAN_DTYPE_I32), std::invalid_argument);
  EXPECT_THROW(sdk::require_type<float>(HOTPLAN_DTYPE_I32), std::invalid_argument);
}

}  // namespace
}  // namespace hotplan::test
