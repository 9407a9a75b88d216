// Allocations on a training device that together keep to a limit, and last as long as the arena.
#pragma once

#include <memory>
#include <vector>

#include "neural/learning/training_device.h"

namespace salvo {

// The first failure is kept. Whatever was built on the pointers given out since must not be run.
class DeviceArena {
 public:
  DeviceArena(TrainingDevice& device, size_t limit) : device_(device), limit_(limit) {}

  float* Allocate(size_t floats) {
    Charge(floats * sizeof(float));
    if (!status_.ok()) return &nowhere_;
    absl::StatusOr<std::shared_ptr<float>> memory = device_.Allocate(floats);
    status_ = memory.status();
    return memory.ok() ? owned_.emplace_back(*std::move(memory)).get() : &nowhere_;
  }

  float* Upload(std::span<const std::byte> bytes) {
    float* const memory = Allocate(bytes.size() / sizeof(float));
    if (status_.ok()) device_.Upload(bytes, memory);
    return memory;
  }

  // For memory that the device holds itself.
  void Charge(const absl::StatusOr<size_t>& bytes) {
    status_.Update(bytes.status());
    bytes_ += bytes.value_or(0);
    if (bytes_ > limit_) status_.Update(absl::ResourceExhaustedError("over the memory limit"));
  }

  // Including what was refused.
  size_t bytes() const { return bytes_; }
  const absl::Status& status() const { return status_; }

 private:
  TrainingDevice& device_;
  size_t limit_;
  size_t bytes_ = 0;
  std::vector<std::shared_ptr<float>> owned_;
  absl::Status status_;
  float nowhere_ = 0;  // What it points to after a failure.
};

}  // namespace salvo
