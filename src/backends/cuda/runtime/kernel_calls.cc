#include "backends/cuda/runtime/kernel_calls.h"

namespace salvo::cuda {
namespace {

// Below this many boards, each is shared among several blocks so that the card has enough work.
constexpr int kFewBoards = 64;

// For a kernel that exists in both types.
Launch Typed(Queue queue, const std::string& kernel, Grid grid, int threads,
             size_t shared_bytes = 0) {
  return {queue.stream, kernel + (queue.half ? "Fp16" : "Fp32"), grid, threads, shared_bytes};
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SALVO_NAME_FORMULA(space, Formula) \
  const char* KernelFor(const space::Formula& /*formula*/) { return "Row" #Formula; }
SALVO_FORMULAS(SALVO_NAME_FORMULA)

struct RowLauncher {
  template <typename Formula>
  absl::Status operator()(const Formula& formula) const {
    const int blocks = Groups(operands.positions * operands.result.shape.rows, kRowsPerBlock);
    return Launch{stream, KernelFor(formula), {blocks}, kRowsPerBlock * kWarp}.With(
        RowArguments<Formula>{formula, operands});
  }

  CUstream stream;
  const graph::Operands& operands;
};

}  // namespace

absl::Status ExpandPlanes(Queue queue, int boards, const ExpandArguments& arguments) {
  return Typed(queue, "Expand", {boards}, kThreads, sizeof(Planes)).With(arguments);
}

absl::Status FinishInPlace(Queue queue, int rows, const Epilogue& epilogue, const Int8Copy& copy) {
  const int size = rows * epilogue.channels;
  return Typed(queue, "Finish", {Groups(size, 8 * kThreads)}, kThreads)
      .With(FinishArguments{epilogue, copy, size});
}

absl::Status MeanOverSquares(Queue queue, int boards, const MeanArguments& arguments) {
  return Typed(queue, "Mean", {boards}, kThreads).With(arguments);
}

absl::Status Excite(Queue queue, int boards, const Excitation& excitation, const float* means,
                    const Epilogue& epilogue) {
  const int slice = boards < kFewBoards ? kWarp : kThreads;
  return Typed(queue, "Excite", {boards, Groups(epilogue.channels, slice)}, kThreads,
               (2 * slice + excitation.hidden) * sizeof(float))
      .With(ExciteArguments{excitation, means, epilogue, slice});
}

absl::Status ComputeHeads(Queue queue, int positions, const HeadArguments& arguments) {
  constexpr int kBlocksForMoves = 6;  // Their 48 warps take most positions' moves at once.
  return Typed(queue, "Heads", {positions, positions < kFewBoards ? kBlocksForMoves : 1}, kThreads)
      .With(arguments);
}

absl::Status FinishAndNormalise(Queue queue, const NormArguments& arguments) {
  const int threads = kWarp * Groups(arguments.epilogue.channels, kWarp * kNormChannels);
  if (threads > kMostNormThreads)
    return absl::UnimplementedError("a layer norm is too wide for its kernel");
  if (threads > kWarp || arguments.epilogue.activation != Activation::kNone) {
    return Typed(queue, "BlockNorm", {arguments.rows}, threads, 2 * kWarp * sizeof(float))
        .With(arguments);
  }
  return Typed(queue, "WarpNorm", {Groups(arguments.rows, kRowThreads / kWarp)}, kRowThreads)
      .With(arguments);
}

absl::Status Attend(Queue queue, int boards, bool on_tensor_cores,
                    const AttentionArguments& arguments) {
  const Grid grid{boards * arguments.heads};
  if (on_tensor_cores && arguments.head_size <= kLargestMmaHead) {
    return Launch{queue.stream, "MmaAttention", grid, kRowThreads,
                  MmaAttentionBytes(arguments.head_size)}
        .With(arguments);
  }
  return Typed(queue, "Attention", grid, kSquares, sizeof(float) * kSquares * kSquares)
      .With(arguments);
}

absl::Status Transpose(Queue queue, int boards, graph::Shape shape, const void* from, void* to) {
  const auto format = queue.half ? graph::NumberFormat::kFp16 : graph::NumberFormat::kFp32;
  const graph::Operands operands{boards,
                                 graph::Operand::Plain(to, {shape.channels, shape.rows}, format),
                                 {graph::Operand::Plain(const_cast<void*>(from), shape, format)}};
  return RowLauncher{queue.stream, operands}(graph::op::Transpose{});
}

absl::Status RunRows(CUstream stream, const graph::instruction::ForRows& task) {
  return std::visit(RowLauncher{stream, task.operands}, task.formula);
}

absl::Status RunRows(CUstream stream, const formula::ForExamples& task) {
  return std::visit(RowLauncher{stream, task.operands}, task.formula);
}

absl::Status SumColumns(CUstream stream, const graph::instruction::SumColumns& task) {
  const Grid grid{task.groups * Groups(task.channels, kWarp)};
  return Launch{stream, "Columns", grid, kColumnThreads, 2 * sizeof(float) * kColumnThreads}.With(
      task);
}

absl::Status Convert(CUstream stream, int count, const graph::Operand& from,
                     const graph::Operand& to, bool accumulates) {
  const graph::Operands operands{count, to, {from, to}};
  const RowLauncher launch{stream, operands};
  return accumulates ? launch(graph::op::Add{}) : launch(graph::op::Scale{1});
}

}  // namespace salvo::cuda
