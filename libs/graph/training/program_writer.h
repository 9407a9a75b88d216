// What the code for each operation (gradients.cc) writes its instructions with.
#pragma once

#include <utility>

#include "graph/training/program.h"

namespace graph {

// A tensor while a program is being written. Once no copy of it is left, later instructions may use
// its memory for something else.
struct Buffer {
  operator Operand() const {  // NOLINT(google-explicit-constructor)
    return {data, shape, shape.channels, is_parameter() ? 0 : shape.size(), format};
  }
  bool is_parameter() const { return !lease; }
  int rows() const { return count * shape.rows; }
  // The same numbers, with their rows shared out among that many groups instead of the positions.
  Buffer InGroups(int groups) const {
    return {lease, data, groups, {rows() / groups, shape.channels}, nullptr, format};
  }
  Buffer InShape(Shape other) const { return {lease, data, count, other, nullptr, format}; }

  MemoryPlanner<float*>::Lease lease;
  float* data = nullptr;
  int count = 0;  // Of positions, or of groups of them.
  Shape shape = {};
  float* gradient = nullptr;  // Only for a parameter that is learnt.
  NumberFormat format = NumberFormat::kFp32;
};

class ProgramWriter {
 public:
  ProgramWriter(const ProgramOptions& options, MemoryPlanner<float*>& planner)
      : options_(options), planner_(planner) {}

  int positions() const { return options_.positions; }
  int groups() const { return options_.positions / options_.group; }
  bool trains() const { return options_.gradients != nullptr; }

  // For an activation or its gradient.
  Buffer New(Shape shape) { return New(shape, positions(), options_.activations); }
  Buffer New(Shape shape, int count, NumberFormat format = NumberFormat::kFp32) {
    const size_t numbers = static_cast<size_t>(count) * shape.size();
    auto lease = planner_.Take(format == NumberFormat::kFp32 ? numbers : (numbers + 1) / 2);
    return {lease, *lease, count, shape, nullptr, format};
  }
  // `x` itself if nothing else holds it.
  Buffer InPlaceOf(const Buffer& x) { return x.lease.use_count() == 1 ? x : New(x.shape); }
  // The same, for formulas that point to plain floats.
  Buffer Fp32InPlaceOf(const Buffer& x) {
    return x.lease.use_count() == 1 && x.format == NumberFormat::kFp32 ? x
                                                                       : New(x.shape, positions());
  }

  void Emit(const Instruction& next) { instructions_.push_back(next); }
  // Emits a formula, and returns its result.
  Buffer Apply(const Formula& formula, const Buffer& result,
               const std::array<Operand, Operands::kMaxInputs>& inputs) {
    Emit(instruction::ForRows{formula, {result.count, result, inputs}});
    return result;
  }

  // Sums x and, given y, x * y, down to `count` tensors of that shape.
  std::pair<Buffer, Buffer> Sum(Shape shape, int count, const Buffer& x, const Buffer& y = {}) {
    const Buffer sums = New(shape, count), products = y.data ? New(shape, count) : Buffer();
    const int terms = x.rows() / sums.rows();
    SALVO_ASSERT(x.shape.channels == shape.channels && x.rows() == terms * sums.rows());
    Emit(instruction::SumColumns{count, terms, shape.size(), sums.data, x.data, products.data,
                                 y.data, /*accumulates=*/false, x.format, y.format});
    return {sums, products};
  }

  // Those that were emitted since the last call.
  std::vector<Instruction> TakeInstructions() { return std::exchange(instructions_, {}); }

 private:
  ProgramOptions options_;
  MemoryPlanner<float*>& planner_;
  std::vector<Instruction> instructions_;
};

using Buffers = std::vector<Buffer>;

// A node, in a program.
struct Site {
  ProgramWriter* writer;
  Shape shape;
  std::vector<Shape> input_shapes;
  std::vector<bool> wants_gradient;  // For each input, whether anything is learnt from it.
};

struct Lowered {
  Buffer result;
  // Takes the result's gradient, emits instructions, and returns the inputs' gradients. It may
  // leave out those that are not wanted. The caller sums one that is larger than its input.
  // Whatever it captures stays in memory until it has run.
  std::function<Buffers(const Buffer& dy)> backward;
};

// Emits an operation's forward instructions. They may overwrite an input that nothing else holds.
Lowered Lower(const Operation& operation, const Site& site, const Buffers& inputs);

}  // namespace graph
