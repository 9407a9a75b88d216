#pragma once

#include <map>
#include <memory>
#include <vector>

#include "training/learning/device_arena.h"
#include "training/parameter_layout.h"

namespace salvo {

// A tensor's memory while a program is being written. Once nothing holds it, later instructions may
// use it for something else.
using Buffer = std::shared_ptr<float>;

// Writes a list of instructions for one micro-batch, and plans their memory. Programs of one
// builder share that memory, so only one may run at a time.
class ProgramBuilder {
 public:
  struct Target {
    int positions;
    int group;  // Positions that are normalised together.
    float* weights;
    float* gradients;  // Null for a program that only evaluates, with the running statistics.
  };

  ProgramBuilder(DeviceArena& arena, const ParameterLayout& layout)
      : arena_(arena), layout_(layout) {}

  void Begin(const Target& target) { target_ = target; }
  std::vector<Instruction> End() { return std::exchange(program_, {}); }

  int positions() const { return target_.positions; }
  int groups() const { return target_.positions / target_.group; }
  bool trains() const { return target_.gradients != nullptr; }
  size_t length() const { return program_.size(); }
  DeviceArena& arena() { return arena_; }

  bool IsFrozen(const std::string& name) const { return layout_.IsFrozen(name); }
  float* Weights(const std::string& name) const {
    return target_.weights + layout_.at(name).offset;
  }
  // Null if it is frozen.
  float* Gradient(const std::string& name) const {
    return IsFrozen(name) ? nullptr : target_.gradients + layout_.at(name).offset;
  }

  Buffer New(size_t floats);
  // `x` itself if nothing else holds it.
  Buffer InPlaceOf(const Buffer& x, size_t floats) { return x.use_count() == 1 ? x : New(floats); }

  void Emit(const Instruction& next) { program_.push_back(next); }
  void Emit(int rows, int width, const instruction::Formula& formula) {
    Emit(instruction::ForRows{rows, width, formula});
  }
  // Adds each column's sum of x to `sums`, and of x * y to `products`. Either may be null.
  void AddColumns(int rows, int channels, float* sums, const float* x, float* products = nullptr,
                  const float* y = nullptr);

 private:
  DeviceArena& arena_;
  const ParameterLayout& layout_;
  Target target_{};
  std::vector<Instruction> program_;
  std::map<size_t, std::vector<float*>> free_;  // By size. The last one is likeliest to be cached.
};

}  // namespace salvo
