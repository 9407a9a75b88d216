#include <algorithm>

#include "absl/strings/str_cat.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/gradient_exchange.h"
#include "backends/cuda/matrix_multiplier.h"
#include "backends/cuda/training_convolver.h"
#include "backends/cuda/training_kernels.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

using instruction::Multiply;

FloatLines LinesOf(const Multiply::Matrix& matrix, int rows, int columns, int count) {
  if (matrix.transposed) std::swap(rows, columns);
  return {matrix.data, columns, rows, matrix.line, count, matrix.next};
}

FloatLines Dense(const float* data, int rows, int channels) {
  return {const_cast<float*>(data), channels, rows, channels};
}

// A layer's input, output and filters.
std::array<FloatLines, 3> TensorsOf(const instruction::Layer& layer, const float* y) {
  return {Dense(layer.x, kSquares * layer.boards, layer.inputs),
          Dense(y, kSquares * layer.boards, layer.outputs),
          Dense(layer.filters, 9 * layer.outputs, layer.inputs)};
}

// Tensors stay in fp32. In 16 bits, a library's operands are first narrowed into slots.
class CudaTrainingDevice : public TrainingDevice {
 public:
  CudaTrainingDevice(std::string description, const TrainingSettings& settings, Stream stream,
                     TrainingConvolver convolver, MatrixMultiplier multiplier)
      : description_(std::move(description)),
        gpu_(settings.gpu),
        precision_(settings.precision),
        stream_(std::move(stream)),
        convolver_(std::move(convolver)),
        multiplier_(std::move(multiplier)) {}
  ~CudaTrainingDevice() override { cudaSetDevice(gpu_); }

  std::string description() const override { return description_; }
  bool uses_host_memory() const override { return false; }
  int best_batch() const override { return 1024; }

  absl::StatusOr<std::shared_ptr<float>> Allocate(size_t floats) override {
    RETURN_IF_ERROR(Select());
    ASSIGN_OR_RETURN(DeviceMemory memory, cuda::Allocate(floats * sizeof(float)));
    return std::static_pointer_cast<float>(std::shared_ptr<void>(std::move(memory)));
  }

  absl::StatusOr<size_t> Prepare(std::span<const Instruction> program) override {
    RETURN_IF_ERROR(Select());
    size_t operand = 1;
    size_t tensor = 1;
    size_t filters = 1;
    for (const Instruction& next : program) {
      if (const auto* product = std::get_if<Multiply>(&next)) {
        operand = std::max(operand, static_cast<size_t>(product->count) * product->depth *
                                        std::max(product->rows, product->columns));
      } else if (const auto* forward = std::get_if<instruction::Convolve>(&next)) {
        const auto [x, y, w] = TensorsOf(forward->layer, nullptr);
        tensor = std::max({tensor, x.size(), y.size()});
        filters = std::max(filters, w.size());
      }
    }
    const size_t slot = narrows() ? 2 * std::max({operand, tensor, filters}) : 4 * filters;
    const std::span used = std::span(slots_).subspan(narrows() ? 0 : kResultSlot);
    // Enough for unfused Winograd, which transforms all three tensors.
    workspace_bytes_ = std::min<size_t>(20 * (tensor + filters), 512 << 20);
    slots_ = {};
    workspace_.reset();
    ASSIGN_OR_RETURN(workspace_, cuda::Allocate(workspace_bytes_));
    for (DeviceMemory& memory : used) {
      ASSIGN_OR_RETURN(memory, cuda::Allocate(slot));
    }
    return workspace_bytes_ + used.size() * slot;
  }

  void Upload(std::span<const std::byte> bytes, float* to) override {
    Keep(Copy(to, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  }

  void Run(const Instruction& next) override {
    if (failure_.ok()) Keep(std::visit([this](const auto& task) { return Enqueue(task); }, next));
  }

  absl::Status Download(const float* from, std::span<float> to) override {
    Keep(Copy(to.data(), from, to.size_bytes(), cudaMemcpyDeviceToHost));
    return failure_;
  }

  absl::Status Join(Cluster& cluster, bool narrow) override {
    ASSIGN_OR_RETURN(exchange_, GradientExchange::Connect(cluster, stream_.get(), narrow));
    return absl::OkStatus();
  }
  void StartSum(std::span<float> values) override { Keep(exchange_->Start(values)); }
  void FinishSums() override { Keep(exchange_->Finish()); }

 private:
  static constexpr size_t kResultSlot = 2;  // After those of the operands.

  bool narrows() const { return precision_ != TrainingPrecision::kFp32; }
  void Keep(const absl::Status& status) { failure_.Update(status); }
  absl::Status Select() const { return Check(cudaSetDevice(gpu_), "selecting the GPU"); }

  // Our stream neither waits for the default one nor holds it up.
  absl::Status Copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    RETURN_IF_ERROR(Select());
    RETURN_IF_ERROR(Check(cudaStreamSynchronize(stream_.get()), "training"));
    RETURN_IF_ERROR(Check(cudaMemcpy(to, from, bytes, kind), "copying"));
    return Check(cudaStreamSynchronize(nullptr), "copying");
  }

  void* Operand(int slot, const FloatLines& floats) {
    if (!narrows()) return floats.data;
    Keep(Check(Narrow(stream_.get(), precision_, floats, slots_[slot].get()), "launching"));
    return slots_[slot].get();
  }

  absl::Status Enqueue(const instruction::ForRows& task) {
    return Check(RunRows(stream_.get(), task), "launching");
  }
  absl::Status Enqueue(const instruction::SumColumns& task) {
    return Check(SumColumns(stream_.get(), task), "launching");
  }

  absl::Status Enqueue(Multiply product) {
    const auto narrow = [&](int slot, Multiply::Matrix& matrix, int rows, int columns) {
      const FloatLines floats = LinesOf(matrix, rows, columns, product.count);
      matrix = {static_cast<float*>(Operand(slot, floats)), floats.length,
                floats.size() / product.count, matrix.transposed};
    };
    if (narrows()) narrow(0, product.left, product.rows, product.depth);
    if (narrows()) narrow(1, product.right, product.depth, product.columns);
    return multiplier_.Enqueue(product);
  }

  absl::Status Enqueue(const instruction::Convolve& task) {
    const auto [x, y, w] = TensorsOf(task.layer, task.y);
    return Convolve(&TrainingConvolver::Forward, task.layer, Operand(0, x), Operand(1, w), y);
  }

  absl::Status Enqueue(const instruction::ConvolveBack& task) {
    auto [x, y, w] = TensorsOf(task.layer, task.y_gradient);
    const void* const y_gradient = Operand(1, y);
    if (task.x_gradient) {
      RETURN_IF_ERROR(Convolve(&TrainingConvolver::InputGradient, task.layer, Operand(0, w),
                               y_gradient, Dense(task.x_gradient, x.lines, x.length)));
    }
    w.data = task.filter_gradient;
    return Convolve(&TrainingConvolver::FilterGradient, task.layer, Operand(0, x), y_gradient, w,
                    /*accumulates=*/true);
  }

  // Timing an algorithm overwrites its result, so cuDNN cannot be left to accumulate.
  absl::Status Convolve(absl::Status (TrainingConvolver::*kind)(const TrainingConvolver::Call&),
                        const instruction::Layer& layer, const void* first, const void* second,
                        const FloatLines& result, bool accumulates = false) {
    void* const to = narrows() || accumulates ? slots_[kResultSlot].get() : result.data;
    RETURN_IF_ERROR((convolver_.*kind)(
        {layer, first, second, to, {static_cast<std::byte*>(workspace_.get()), workspace_bytes_}}));
    if (to == result.data) return absl::OkStatus();
    return Check(Widen(stream_.get(), precision_, to, result, accumulates), "launching");
  }

  std::string description_;
  int gpu_;
  TrainingPrecision precision_;
  Stream stream_;
  TrainingConvolver convolver_;
  MatrixMultiplier multiplier_;
  std::optional<GradientExchange> exchange_;
  std::array<DeviceMemory, kResultSlot + 1> slots_;
  DeviceMemory workspace_;
  size_t workspace_bytes_ = 0;
  absl::Status failure_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TrainingDevice>> MakeTrainingDevice(
    const TrainingSettings& settings) {
  ASSIGN_OR_RETURN(const DeviceInfo device, DescribeDevice(settings.gpu));
  const bool fp32 = settings.precision == TrainingPrecision::kFp32;
  if (settings.precision == TrainingPrecision::kBf16 && device.capability < 80) {
    return absl::FailedPreconditionError(device.name + " has no bf16");
  }
  const bool possible = device.has_tensor_cores && (!fp32 || device.capability >= 80);
  if (settings.tensor_cores == Toggle::kOn && !possible) {
    return absl::FailedPreconditionError(device.name + " has no tensor cores for this precision");
  }
  const bool tensor_cores = settings.tensor_cores == Toggle::kOn ||
                            (settings.tensor_cores == Toggle::kAuto && possible && !fp32);
  const auto index = static_cast<size_t>(settings.precision);
  const CudnnMode mode{
      tensor_cores ? "tensor cores" : "no tensor cores",
      std::array{CUDNN_DATA_FLOAT, CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16}[index], CUDNN_DATA_FLOAT,
      !tensor_cores ? CUDNN_FMA_MATH : (fp32 ? CUDNN_DEFAULT_MATH : CUDNN_TENSOR_OP_MATH)};
  RETURN_IF_ERROR(Check(cudaSetDevice(settings.gpu), "selecting the GPU"));
  ASSIGN_OR_RETURN(Stream stream, NewStream());
  ASSIGN_OR_RETURN(TrainingConvolver convolver, TrainingConvolver::Create(stream.get(), mode));
  ASSIGN_OR_RETURN(
      MatrixMultiplier multiplier,
      MatrixMultiplier::Create(stream.get(), std::array{CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF}[index],
                               tensor_cores));
  return std::make_unique<CudaTrainingDevice>(
      absl::StrCat("cudnn (GPU ", settings.gpu, ": ", device.name, ", ", mode.description, ") in ",
                   kTrainingPrecisionNames[index]),
      settings, std::move(stream), std::move(convolver), std::move(multiplier));
}

}  // namespace salvo::cuda
