// Runs a map's code on a few numbers a thread, so that decoding an instruction costs little.
#pragma once

#include <cuda/std/complex>

#include "common/cuda/activation.cuh"
#include "common/cuda/fast_activation.cuh"
#include "common/cuda/numeric.cuh"
#include "common/token_functions.hpp"
#include "cuda/elementwise/layout.hpp"

namespace hotplan::cuda::elementwise {

using tokens::activation_of;

/// Called, because a copy for each of a thread's numbers would flood the instruction cache.
template <class Real>
__device__ __noinline__ Real call_real(int token, Real x, Real y) {
  if (token == HOTPLAN_TOKEN_DIVIDE) return x / y;
  if (token == HOTPLAN_TOKEN_MIN) return tokens::smaller(x, y);
  if (token == HOTPLAN_TOKEN_MAX) return tokens::larger(x, y);
  const std::int32_t activation = activation_of(token);
  if (activation != HOTPLAN_ACTIVATION_NONE) return activate(activation, x);
  return tokens::real_function(token, x);
}

template <class Number>
__device__ __noinline__ Number call_complex(int token, Number x, Number y) {
  return tokens::complex_function<::cuda::std::complex<PartOf<Number>>>(token, x, y);
}

template <class Number>
__device__ Number call(mapping::Instruction instruction, Number x, Number y) {
  if constexpr (kIsComplex<Number>) {
    if (instruction.complex) return call_complex(instruction.token, x, y);
  }
  return call_real(instruction.token, real_part(x), real_part(y));
}

/// Replaces each value by `function(value, other)`.
template <class Number, int Count, class Function>
__device__ void update(Number (&values)[Count], const Number (&others)[Count],
                       const Function& function) {
#pragma unroll
  for (int at = 0; at < Count; ++at) values[at] = function(values[at], others[at]);
}

template <class Number, int Count>
__device__ void operate(mapping::Instruction instruction, Number (&values)[Count],
                        const Number (&others)[Count]) {
  const auto with = [&](const auto& function) { update(values, others, function); };
  const bool reversed = instruction.reversed;
  switch (instruction.token) {
    case HOTPLAN_TOKEN_ADD:
      return with([](Number x, Number y) { return x + y; });
    case HOTPLAN_TOKEN_SUBTRACT:
      if (reversed) return with([](Number x, Number y) { return y - x; });
      return with([](Number x, Number y) { return x - y; });
    case HOTPLAN_TOKEN_MULTIPLY:
      // An infinite real number must not make a NaN of the imaginary 0.
      if (kIsComplex<Number> && instruction.complex)
        return with([](Number x, Number y) { return x * y; });
      return with([](Number x, Number y) { return Number(real_part(x) * real_part(y)); });
    default:
      break;
  }
  if constexpr (std::is_same_v<Number, float>) {
    if (instruction.token == HOTPLAN_TOKEN_MIN) return with(tokens::smaller<float>);
    if (instruction.token == HOTPLAN_TOKEN_MAX) return with(tokens::larger<float>);
  }
  with([&](Number x, Number y) { return call(instruction, reversed ? y : x, reversed ? x : y); });
}

template <class Number, int Count>
__device__ void operate(mapping::Instruction instruction, Number (&values)[Count]) {
  const auto with = [&](const auto& function) {
    update(values, values, [&](Number x, Number) { return function(x); });
  };
  const int token = instruction.token;
  if (token == HOTPLAN_TOKEN_NEGATE) return with([](Number x) { return -x; });
  if (token == HOTPLAN_TOKEN_CONJ) return with([](Number x) { return conjugate(x); });
  if constexpr (std::is_same_v<Number, float>) {
    if (token == HOTPLAN_TOKEN_ABS) return with([](float x) { return fabsf(x); });
    if (token == HOTPLAN_TOKEN_EXP) return with([](float x) { return expf(x); });
    if (token == HOTPLAN_TOKEN_TANH) return with([](float x) { return tanhf(x); });
    if (token == HOTPLAN_TOKEN_SIGMOID)
      return with([](float x) { return __fdividef(1, 1 + expf(-x)); });
    if (const std::int32_t activation = activation_of(token); activation != HOTPLAN_ACTIVATION_NONE)
      return with_fast_activation(activation, with);
  }
  with([&](Number x) { return call(instruction, x, x); });
}

/// `fetch(input, numbers)` gives the thread's numbers of an input.
template <class Number, int Count, class Fetch>
__device__ void interpret(const Program& program, Number (&values)[Count], const Fetch& fetch) {
  Number stack[mapping::kStackDepth][Count];
  const auto constant = [&](int source) {
    return number_cast<Number>(program.constants[source - mapping::kFirstConstant]);
  };
  const auto read = [&](int source, Number(&numbers)[Count]) {
    if (source < mapping::kFirstOnStack) return fetch(source, numbers);
    if (source < mapping::kFirstConstant) {

#pragma unroll
      for (int at = 0; at < Count; ++at) numbers[at] = stack[source - mapping::kFirstOnStack][at];
    } else {
      const Number value = constant(source);

#pragma unroll
      for (Number& number : numbers) number = value;
    }
  };
#pragma unroll 1
  for (int position = 0; position < program.code.length; ++position) {
    const mapping::Instruction instruction = program.code.instructions[position];
    const int source = instruction.source;
    if (instruction.token >= HOTPLAN_TOKEN_NEGATE) {
      operate(instruction, values);
    } else if (instruction.token == mapping::kPush) {
#pragma unroll
      for (int at = 0; at < Count; ++at) stack[source - mapping::kFirstOnStack][at] = values[at];
    } else {
      Number others[Count];
      if (instruction.token == mapping::kLoad) {
        read(source, values);
        continue;
      }
      if (instruction.token == HOTPLAN_TOKEN_MULTIPLY && source >= mapping::kFirstConstant &&
          !kIsComplex<Number>) {
        const Number factor = constant(source);
        update(values, values, [&](Number x, Number) { return x * factor; });
        continue;
      }
      read(source, others);
      operate(instruction, values, others);
    }
  }
}

}  // namespace hotplan::cuda::elementwise
