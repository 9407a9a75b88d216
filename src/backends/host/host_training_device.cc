#include "backends/host/host_training_device.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "absl/strings/str_cat.h"
#include "base/bfloat16.h"
#include "base/status_macros.h"
#include "system/pages.h"

namespace salvo {
namespace {

using graph::Instruction;
namespace instruction = graph::instruction;

float RoundedToFp16(float x) {
  constexpr float kOverflow = 65520;  // Halfway from the largest number to the next power of two.
  if (!(std::abs(x) < kOverflow)) return x * INFINITY;
  if (std::abs(x) < 0x1p-14f) return (x + 0.75f) - 0.75f;  // Subnormals are 2^-24 apart.
  // Drops 13 bits, to the nearest or even.
  const auto bits = std::bit_cast<uint32_t>(x);
  return std::bit_cast<float>((bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU);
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
        Copy(slot, matrix.data,
             (count - 1) * matrix.matrix_stride + (rows - 1) * matrix.row_stride + columns);
  }

  // Returns the size of its output.
  size_t Narrow(instruction::Convolution& layer) {
    layer.x = Copy(0, layer.x, size_t{kSquares} * layer.positions * layer.inputs);
    layer.filters =
        Copy(1, layer.filters, size_t{graph::kConvolutionTaps} * layer.inputs * layer.outputs);
    return size_t{kSquares} * layer.positions * layer.outputs;
  }

  TrainingPrecision precision_;
  std::array<std::vector<float>, 3> copies_;
};

class HostTrainingDevice : public TrainingDevice {
 public:
  HostTrainingDevice(std::string name, const HostKernels& kernels, TrainingPrecision precision)
      : name_(std::move(name)), kernels_(kernels), precision_(precision) {}

  std::string description() const override {
    return absl::StrCat(name_, " in ", kTrainingPrecisionNames[static_cast<size_t>(precision_)]);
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
    for (const Instruction& next : program) floats = std::max(floats, kernels_.scratch_size(next));
    const size_t bytes = floats * sizeof(float);
    ASSIGN_OR_RETURN(scratch_, Pages::Reserve(bytes));
    return bytes;
  }

  void Upload(std::span<const std::byte> bytes, float* to) override {
    std::memcpy(to, bytes.data(), bytes.size());
  }

  void Run(const Instruction& next) override {
    const auto run = [this](const Instruction& ready) {
      kernels_.run(ready, scratch_.as<float>());
    };
    precision_ == TrainingPrecision::kFp32 ? run(next) : narrowing_.Run(next, run);
  }

  void Run(const formula::ForExamples& task) override { kernels_.run_for_examples(task); }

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
  std::string name_;
  HostKernels kernels_;
  TrainingPrecision precision_;
  Narrowing narrowing_{precision_};
  Pages scratch_;
  Cluster* cluster_ = nullptr;
  bool narrow_sums_ = false;
};

}  // namespace

absl::StatusOr<TrainingDevices> MakeHostTrainingDevices(const BackendSetup& setup,
                                                        const TrainingSettings& settings,
                                                        const std::string& name,
                                                        const HostKernels& kernels) {
  if (settings.tensor_cores == Toggle::kOn) {
    return absl::InvalidArgumentError("the processor has no tensor cores");
  }
  if (settings.precision != TrainingPrecision::kFp32) {
    setup.notify("The processor only imitates 16-bit training, and is faster in fp32");
  }
  ASSIGN_OR_RETURN(const int threads, setup.Threads());
  TrainingDevices devices(threads);
  for (auto& device : devices) {
    device = std::make_unique<HostTrainingDevice>(name, kernels, settings.precision);
  }
  return devices;
}

}  // namespace salvo
