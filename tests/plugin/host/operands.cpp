#include "plugin/host/operands.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>

#include "support/typed_copy.hpp"

namespace hotplan::host {
namespace {

constexpr std::size_t kGuardBytes = 4096;
constexpr std::byte kPoison{0xFF};

}  // namespace

Tensors described(DType dtype, const std::vector<Shape>& shapes) {
  Tensors tensors;
  for (const Shape& shape : shapes) tensors.emplace_back(nullptr, dtype, shape);
  return tensors;
}

Buffer::Buffer(Device& device, std::size_t bytes)
    : device_(&device), bytes_(bytes), memory_(device.allocate(bytes + kGuardBytes)) {
  poison();
}

void Buffer::poison() const {
  const std::vector<std::byte> bytes(bytes_ + kGuardBytes, kPoison);
  device_->copy(data(), bytes.data(), bytes.size());
}

bool Buffer::guard_intact() const {
  std::vector<std::byte> guard(kGuardBytes);
  device_->copy(guard.data(), static_cast<std::byte*>(data()) + bytes_, kGuardBytes);
  return guard == std::vector<std::byte>(kGuardBytes, kPoison);
}

Operands::Operands(Device& device, const Case& of, const std::vector<Shape>& shapes,
                   std::mt19937& random)
    : device_(&device), tolerance_(of.tolerance * (of.dtype == DType::f16 ? 0x1p-10 : 0x1p-7)) {
  std::vector<Values> values;
  for (const Shape& shape : shapes) {
    std::vector<std::uint16_t> bits(
        std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>()));
    Values& input = values.emplace_back(Values{shape, {}});
    for (std::uint16_t& element : bits) {
      element = test::to_bits(of.dtype, std::uniform_real_distribution<float>(-2, 2)(random));
      input.elements.push_back(test::from_bits(of.dtype, element));
    }
    void* const memory = buffers_.emplace_back(device, 2 * bits.size()).data();
    device.copy(memory, bits.data(), 2 * bits.size());
    inputs_.emplace_back(static_cast<const void*>(memory), of.dtype, shape);
  }
  expected_ = of.reference(values);
  output_ = {buffers_.emplace_back(device, 2 * expected_.elements.size()).data(), of.dtype,
             expected_.shape};
}

std::string Operands::take_fault() const {
  std::vector<std::uint16_t> bits(expected_.elements.size());
  device_->copy(bits.data(), output_.data(), 2 * bits.size());
  if (!std::ranges::all_of(buffers_, &Buffer::guard_intact)) return "it wrote past an operand";
  buffers_.back().poison();
  for (std::size_t at = 0; at < bits.size(); ++at) {
    const double wanted = expected_.elements[at];
    const double got = test::from_bits(output_.dtype(), bits[at]);
    if (std::abs(got - wanted) <= tolerance_ * std::max(1.0, std::abs(wanted))) continue;
    return "element " + std::to_string(at) + " is " + std::to_string(got) + ", not " +
           std::to_string(wanted);
  }
  return "";
}

}  // namespace hotplan::host
