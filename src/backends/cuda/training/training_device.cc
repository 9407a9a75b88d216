// Training on one card: cuDNN for the convolutions, cuBLAS for the products, and our kernels for
// the rest.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/runtime/kernel_calls.h"
#include "backends/cuda/runtime/matrix_multiplier.h"
#include "backends/cuda/training/gradient_exchange.h"
#include "backends/cuda/training/training_convolver.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

namespace instruction = graph::instruction;
using instruction::ConvolveBack, instruction::ForRows, instruction::Multiply;

using graph::Operand;

// A layer's input, output and filters, each as one tensor.
std::array<Operand, 3> TensorsOf(const instruction::Convolution& layer, const float* y,
                                 graph::NumberFormat y_format = {}) {
  const auto tensor = [](const float* data, int rows, int channels, graph::NumberFormat format) {
    return Operand::Plain(const_cast<float*>(data), {rows, channels}, format);
  };
  return {tensor(layer.x, kSquares * layer.positions, layer.inputs, layer.x_format),
          tensor(y, kSquares * layer.positions, layer.outputs, y_format),
          tensor(layer.filters, graph::kConvolutionTaps * layer.outputs, layer.inputs,
                 graph::NumberFormat::kFp32)};
}

// In mixed precision, activations and their gradients are kept in 16 bits. The few operands of a
// library that are still fp32, such as the weights, are first narrowed into slots.
class CudaTrainingDevice : public TrainingDevice {
 public:
  CudaTrainingDevice(int gpu, TrainingPrecision precision) : gpu_(gpu), precision_(precision) {}
  ~CudaTrainingDevice() override { SelectGpu(gpu_).IgnoreError(); }

  absl::Status Start(const DeviceInfo& card, bool tensor_cores) {
    constexpr std::array kCudnnTypes{CUDNN_DATA_FLOAT, CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16};
    constexpr std::array kCublasTypes{CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF};
    const auto index = static_cast<size_t>(precision_);
    CudnnMode mode{tensor_cores ? "tensor cores" : "no tensor cores", kCudnnTypes[index],
                   CUDNN_DATA_FLOAT, CUDNN_FMA_MATH};
    if (tensor_cores) mode.math = narrows() ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH;
    description_ = absl::StrCat("cudnn (GPU ", gpu_, ": ", card.name, ", ", mode.description,
                                ") in ", kTrainingPrecisionNames[index]);
    ASSIGN_OR_RETURN(stream_, NewStream());
    ASSIGN_OR_RETURN(idle_, NewEvent(/*timed=*/false));
    RETURN_IF_ERROR(convolver_.Start(card, stream_.get(), mode));
    return multiplier_.Start(card, stream_.get(), kCublasTypes[index], tensor_cores);
  }

  std::string description() const override { return description_; }
  bool uses_host_memory() const override { return false; }
  int best_batch() const override { return 1024; }  // An estimate of what fills a large card.

  graph::NumberFormat activation_format() const override {
    using enum graph::NumberFormat;
    return std::array{kFp32, kFp16, kBf16}[static_cast<size_t>(precision_)];
  }

  absl::StatusOr<std::shared_ptr<float>> Allocate(size_t floats) override {
    RETURN_IF_ERROR(SelectGpu(gpu_));
    ASSIGN_OR_RETURN(DeviceMemory memory, cuda::Allocate(floats * sizeof(float)));
    return std::static_pointer_cast<float>(std::shared_ptr<void>(std::move(memory)));
  }

  absl::StatusOr<size_t> Prepare(std::span<const graph::Instruction> program) override {
    RETURN_IF_ERROR(SelectGpu(gpu_));
    size_t operand = 1;
    size_t tensor = 1;
    size_t filters = 1;
    for (const graph::Instruction& next : program) {
      if (const auto* product = std::get_if<Multiply>(&next)) {
        const size_t lines = static_cast<size_t>(product->count) * product->depth;
        if (product->left.format != activation_format())
          operand = std::max(operand, lines * product->rows);
        if (product->right.format != activation_format())
          operand = std::max(operand, lines * product->columns);
      } else if (const auto* forward = std::get_if<instruction::Convolve>(&next)) {
        const auto [x, y, w] = TensorsOf(forward->layer, nullptr);
        tensor = std::max<size_t>(tensor, std::max(x.shape.size(), y.shape.size()));
        filters = std::max<size_t>(filters, w.shape.size());
      }
    }
    // In fp32, only a gradient of filters needs a slot.
    const size_t slot = narrows() ? 2 * std::max({operand, tensor, filters}) : 4 * filters;
    const std::span used = std::span(slots_).subspan(narrows() ? 0 : kResultSlot);
    workspace_bytes_ = WorkspaceBytes(sizeof(float) * (tensor + filters));
    slots_ = {};
    workspace_.reset();
    ASSIGN_OR_RETURN(workspace_, cuda::Allocate(workspace_bytes_));
    for (DeviceMemory& memory : used) {
      ASSIGN_OR_RETURN(memory, cuda::Allocate(slot));
    }
    return workspace_bytes_ + used.size() * slot;
  }

  void Upload(std::span<const std::byte> bytes, float* to) override {
    if (Drain()) Keep(CopyToDevice(bytes, to));
  }

  void Run(const graph::Instruction& next) override {
    if (Select()) Keep(std::visit([this](const auto& task) { return Enqueue(task); }, next));
  }

  void Run(const formula::ForExamples& task) override {
    if (Select()) Keep(RunRows(stream_.get(), task));
  }

  absl::Status Download(const float* from, std::span<float> to) override {
    if (Drain()) Keep(CopyToHost(from, std::as_writable_bytes(to)));
    return failure_;
  }

  absl::Status Join(Cluster& cluster, bool narrow) override {
    RETURN_IF_ERROR(SelectGpu(gpu_));
    return exchange_.Connect(cluster, stream_.get(), narrow);
  }
  void StartSum(std::span<float> values) override {
    Select();
    Keep(exchange_.Start(values));
  }
  void FinishSums() override {
    Select();
    Keep(exchange_.Finish());
  }

 private:
  static constexpr size_t kResultSlot = 2;  // After those of the operands.

  bool narrows() const { return precision_ != TrainingPrecision::kFp32; }
  void Keep(const absl::Status& status) { failure_.Update(status); }

  // Any thread may drive the device. Both tell whether all is well so far.
  bool Select() {
    Keep(SelectGpu(gpu_));
    return failure_.ok();
  }
  bool Drain() {
    if (Select()) Keep(Record(idle_, stream_.get()));
    Keep(WaitFor(idle_));
    return failure_.ok();
  }

  Operand InSlot(int slot, graph::Shape shape) const {
    return Operand::Plain(slots_[slot].get(), shape, activation_format());
  }

  // What to give a library in place of `count` tensors, which may be floats.
  void* Narrowed(int slot, const Operand& floats, int count = 1) {
    if (floats.format == activation_format()) return floats.data;
    Keep(Convert(stream_.get(), count, floats, InSlot(slot, floats.shape)));
    return slots_[slot].get();
  }

  absl::Status Enqueue(const ForRows& task) { return RunRows(stream_.get(), task); }
  absl::Status Enqueue(const instruction::SumColumns& task) {
    return SumColumns(stream_.get(), task);
  }

  absl::Status Enqueue(Multiply product) {
    const auto narrow = [&](int slot, Multiply::Matrix& matrix, int rows, int columns) {
      if (matrix.format == activation_format()) return;
      if (matrix.transposed) std::swap(rows, columns);
      const Operand floats{
          matrix.data, {rows, columns}, matrix.row_stride, static_cast<int>(matrix.matrix_stride)};
      matrix = {static_cast<float*>(Narrowed(slot, floats, product.count)), columns,
                size_t{1} * rows * columns, matrix.transposed};
    };
    narrow(0, product.left, product.rows, product.depth);
    narrow(1, product.right, product.depth, product.columns);
    return multiplier_.Enqueue(product);
  }

  absl::Status Enqueue(const instruction::Convolve& task) {
    const auto [x, y, w] = TensorsOf(task.layer, task.y, task.layer.result_format);
    return Convolve(&TrainingConvolver::Forward, task.layer, Narrowed(0, x), Narrowed(1, w), y);
  }

  absl::Status Enqueue(const ConvolveBack& task) {
    auto [x, y, w] = TensorsOf(task.layer, task.y_gradient, task.y_gradient_format);
    const void* const y_gradient = Narrowed(1, y);
    if (task.x_gradient) {
      RETURN_IF_ERROR(Convolve(&TrainingConvolver::InputGradient, task.layer, Narrowed(0, w),
                               y_gradient,
                               Operand::Plain(task.x_gradient, x.shape, task.layer.result_format)));
    }
    w.data = task.filter_gradient;
    return Convolve(&TrainingConvolver::FilterGradient, task.layer, Narrowed(0, x), y_gradient, w,
                    /*accumulates=*/true);
  }

  // Timing an algorithm overwrites its result, so cuDNN cannot be left to accumulate.
  absl::Status Convolve(absl::Status (TrainingConvolver::*kind)(const TrainingConvolver::Call&),
                        const instruction::Convolution& layer, const void* first,
                        const void* second, const Operand& result, bool accumulates = false) {
    void* const to = result.format != activation_format() || accumulates ? slots_[kResultSlot].get()
                                                                         : result.data;
    RETURN_IF_ERROR((convolver_.*kind)(
        {layer, first, second, to, {static_cast<std::byte*>(workspace_.get()), workspace_bytes_}}));
    if (to == result.data) return absl::OkStatus();
    return Convert(stream_.get(), 1, InSlot(kResultSlot, result.shape), result, accumulates);
  }

  std::string description_;
  int gpu_;
  TrainingPrecision precision_;
  Stream stream_;
  Event idle_;
  TrainingConvolver convolver_;
  MatrixMultiplier multiplier_;
  GradientExchange exchange_;
  std::array<DeviceMemory, kResultSlot + 1> slots_;
  DeviceMemory workspace_;
  size_t workspace_bytes_ = 0;
  absl::Status failure_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TrainingDevice>> MakeTrainingDevice(
    int gpu, const TrainingSettings& settings) {
  ASSIGN_OR_RETURN(const DeviceInfo card, OpenDevice(gpu));
  const bool fp32 = settings.precision == TrainingPrecision::kFp32;
  if (settings.precision == TrainingPrecision::kBf16 && card.capability < kAmpere) {
    return absl::FailedPreconditionError(card.name + " has no bf16");
  }
  // cuDNN documents no convolution in bf16 without them.
  if (settings.precision == TrainingPrecision::kBf16 && settings.tensor_cores == Toggle::kOff) {
    return absl::FailedPreconditionError("bf16 on a GPU needs its tensor cores");
  }
  const bool possible = card.has_tensor_cores && (!fp32 || card.capability >= kAmpere);
  if (settings.tensor_cores == Toggle::kOn && !possible) {
    return absl::FailedPreconditionError(card.name + " has no tensor cores for this precision");
  }
  const bool tensor_cores = settings.tensor_cores == Toggle::kOn ||
                            (settings.tensor_cores == Toggle::kAuto && possible && !fp32);
  auto device = std::make_unique<CudaTrainingDevice>(gpu, settings.precision);
  RETURN_IF_ERROR(device->Start(card, tensor_cores));
  return device;
}

}  // namespace salvo::cuda
