#include "backends/cpu/cpu_training.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "absl/strings/str_cat.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/training_kernels.h"
#include "base/bfloat16.h"
#include "base/status_macros.h"
#include "system/pages.h"

namespace salvo {
namespace {

float RoundedToFp16(float x) {
  if (!(std::abs(x) < 65520)) return x * INFINITY;
  if (std::abs(x) < 0x1p-14f) return (x + 0.75f) - 0.75f;  // Subnormals are 2^-24 apart.
  const auto bits = std::bit_cast<uint32_t>(x);
  return std::bit_cast<float>((bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU);
}

const instruction::Layer* LayerOf(const Instruction& next) {
  if (const auto* forward = std::get_if<instruction::Convolve>(&next)) return &forward->layer;
  const auto* back = std::get_if<instruction::ConvolveBack>(&next);
  return back ? &back->layer : nullptr;
}

// Rounds an instruction's operands into copies, and its results in place.
class Narrowing {
 public:
  explicit Narrowing(TrainingPrecision precision) : precision_(precision) {}

  void Run(Instruction next, const auto& run) {
    if (auto* product = std::get_if<instruction::Multiply>(&next)) {
      Narrow(0, product->left, product->rows, product->depth, product->count);
      Narrow(1, product->right, product->depth, product->columns, product->count);
      run(next);
    } else if (auto* forward = std::get_if<instruction::Convolve>(&next)) {
      const size_t outputs = Narrow(forward->layer);
      run(next);
      Round(forward->y, outputs, forward->y);
    } else if (auto* back = std::get_if<instruction::ConvolveBack>(&next)) {
      back->y_gradient = Copy(2, back->y_gradient, Narrow(back->layer));
      std::vector<float> filters(copies_[1].size());
      float* const sums = std::exchange(back->filter_gradient, filters.data());
      run(next);
      if (back->x_gradient) Round(back->x_gradient, copies_[0].size(), back->x_gradient);
      Round(filters.data(), filters.size(), filters.data());
      for (size_t i = 0; i < filters.size(); ++i) sums[i] += filters[i];
    } else {
      run(next);
    }
  }

 private:
  void Round(const float* from, size_t count, float* to) const {
    const bool fp16 = precision_ == TrainingPrecision::kFp16;
    for (size_t i = 0; i < count; ++i) {
      to[i] = fp16 ? RoundedToFp16(from[i]) : FromBfloat16(ToBfloat16(from[i]));
    }
  }

  float* Copy(int slot, const float* from, size_t count) {
    copies_[slot].resize(count);
    Round(from, count, copies_[slot].data());
    return copies_[slot].data();
  }

  void Narrow(int slot, instruction::Multiply::Matrix& matrix, size_t rows, size_t columns,
              int count) {
    if (matrix.transposed) std::swap(rows, columns);
    matrix.data =
        Copy(slot, matrix.data, (count - 1) * matrix.next + (rows - 1) * matrix.line + columns);
  }

  // Returns the size of its output.
  size_t Narrow(instruction::Layer& layer) {
    layer.x = Copy(0, layer.x, size_t{kSquares} * layer.boards * layer.inputs);
    layer.filters = Copy(1, layer.filters, size_t{9} * layer.inputs * layer.outputs);
    return size_t{kSquares} * layer.boards * layer.outputs;
  }

  TrainingPrecision precision_;
  std::array<std::vector<float>, 3> copies_;
};

class CpuTrainingDevice : public TrainingDevice {
 public:
  CpuTrainingDevice(const cpu::Kernels& kernels, TrainingPrecision precision)
      : instruction_set_(kernels.instruction_set),
        run_(kernels.run_training),
        precision_(precision) {}

  std::string description() const override {
    return absl::StrCat("cpu (", instruction_set_, ") in ",
                        kTrainingPrecisionNames[static_cast<size_t>(precision_)]);
  }
  bool uses_host_memory() const override { return true; }
  // Then a layer's tensors stay in the caches.
  int best_batch() const override { return 32; }

  absl::StatusOr<std::shared_ptr<float>> Allocate(size_t floats) override {
    constexpr std::align_val_t kLine{64};
    void* const memory = operator new(floats * sizeof(float), kLine, std::nothrow);
    if (!memory) return absl::ResourceExhaustedError("out of memory");
    return std::shared_ptr<float>(static_cast<float*>(memory),
                                  [](float* own) { operator delete(own, kLine); });
  }

  absl::StatusOr<size_t> Prepare(std::span<const Instruction> program) override {
    size_t floats = 0;
    for (const Instruction& next : program) {
      if (const auto* layer = LayerOf(next))
        floats = std::max(floats, cpu::PointMatrices(*layer).room());
    }
    const size_t bytes = (cpu::kPanelRoom + floats) * sizeof(float);
    ASSIGN_OR_RETURN(room_, Pages::Reserve(bytes));
    return bytes;
  }

  void Upload(std::span<const std::byte> bytes, float* to) override {
    std::memcpy(to, bytes.data(), bytes.size());
  }

  void Run(const Instruction& next) override {
    const auto run = [this](const Instruction& ready) { run_(ready, room_.as<float>()); };
    precision_ == TrainingPrecision::kFp32 ? run(next) : narrowing_.Run(next, run);
  }

  absl::Status Download(const float* from, std::span<float> to) override {
    std::copy_n(from, to.size(), to.begin());
    return absl::OkStatus();
  }

  absl::Status Join(Cluster& cluster, bool narrow) override {
    cluster_ = &cluster;
    narrow_sums_ = narrow;
    return absl::OkStatus();
  }
  void StartSum(std::span<float> values) override { cluster_->StartSum(values, narrow_sums_); }
  void FinishSums() override { cluster_->FinishSums(); }

 private:
  std::string instruction_set_;
  cpu::RunInstruction run_;
  TrainingPrecision precision_;
  Narrowing narrowing_{precision_};
  Pages room_;
  Cluster* cluster_ = nullptr;
  bool narrow_sums_ = false;
};

}  // namespace

absl::StatusOr<TrainingDevices> MakeCpuTrainingDevices(TrainingPrecision precision,
                                                       BackendOptions& options, int cores) {
  ASSIGN_OR_RETURN(const int threads, options.Integer("threads", cores, 1, 1024));
  ASSIGN_OR_RETURN(const cpu::Kernels kernels, ChooseCpuKernels(options));
  TrainingDevices devices(threads);
  for (auto& device : devices) device = std::make_unique<CpuTrainingDevice>(kernels, precision);
  return devices;
}

}  // namespace salvo
