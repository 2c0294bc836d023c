// An IExprBuilder whose expressions are plain numbers.
#pragma once

#include <NvInferRuntime.h>

#include <cstdint>
#include <deque>

namespace hotplan::host {

class Number final : public nvinfer1::IDimensionExpr {
 public:
  explicit Number(std::int64_t value) : body_(value) { mImpl = &body_; }
  ~Number() override = default;

 private:
  struct Body final : nvinfer1::apiv::VDimensionExpr {
    explicit Body(std::int64_t given) : value(given) {}
    bool isConstant() const override { return true; }
    std::int64_t getConstantValue() const override { return value; }
    bool isSizeTensor() const override { return false; }

    std::int64_t value;
  };

  Body body_;
};

class Expressions final : public nvinfer1::IExprBuilder {
 public:
  Expressions() { mImpl = &body_; }
  ~Expressions() override = default;

 private:
  using Expression = nvinfer1::IDimensionExpr;
  using Operation = nvinfer1::DimensionOperation;

  struct Body final : nvinfer1::apiv::VExprBuilder {
    const Expression* constant(std::int64_t value) override { return &made.emplace_back(value); }
    const Expression* operation(Operation kind, const Expression& first,
                                const Expression& second) override {
      const std::int64_t one = first.getConstantValue();
      const std::int64_t other = second.getConstantValue();
      if (kind == Operation::kSUM) return constant(one + other);
      return kind == Operation::kPROD ? constant(one * other) : nullptr;
    }
    const Expression* declareSizeTensor(std::int32_t /*output*/, const Expression& /*opt*/,
                                        const Expression& /*upper*/) override {
      return nullptr;
    }

    std::deque<Number> made;
  };

  Body body_;
};

}  // namespace hotplan::host
