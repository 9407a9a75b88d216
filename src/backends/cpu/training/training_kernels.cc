#include "backends/cpu/training/training_kernels.h"

#include "backends/cpu/kernels/targets.h"

#define HWY_TARGET_INCLUDE "backends/cpu/training/training_kernels.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/training/sparse_convolution-inl.h"
#include "backends/cpu/training/training_convolution-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {
namespace {

using namespace graph::instruction;

HWY_NOINLINE HWY_FLATTEN void RunRows(const auto& formula, const graph::Operands& operands) {
  graph::RunOnHost(formula, operands);
}

void RunFormula(const auto& task) {
  std::visit([&](const auto& formula) { RunRows(formula, task.operands); }, task.formula);
}

// Short runs of rows stay in the first-level cache from one vector of channels to the next, and
// their sums round less than one long one.
void AddUpColumns(const SumColumns& task) {
  constexpr size_t kRun = 32;
  const size_t channels = task.channels;
  const size_t rows = task.rows;
  const float* const y = task.y ? task.y : task.x;
  for (size_t group = 0; group < static_cast<size_t>(task.groups); ++group) {
    float* const sums = task.sums + group * channels;
    float* const products = task.y ? task.products + group * channels : nullptr;
    if (!task.accumulates) std::fill_n(sums, channels, 0.0f);
    if (!task.accumulates && products) std::fill_n(products, channels, 0.0f);
    for (size_t row = 0; row < rows; row += kRun) {
      const size_t first = (group * rows + row) * channels;
      const size_t end = first + std::min(kRun, rows - row) * channels;
      const auto add = [&](auto tag, size_t channel) HWY_ATTR {
        auto sum = hn::Zero(tag);
        auto product = hn::Zero(tag);
        for (size_t at = first + channel; at < end; at += channels) {
          sum += hn::LoadU(tag, task.x + at);
          product = hn::MulAdd(hn::LoadU(tag, task.x + at), hn::LoadU(tag, y + at), product);
        }
        hn::StoreU(sum + hn::LoadU(tag, sums + channel), tag, sums + channel);
        if (products)
          hn::StoreU(product + hn::LoadU(tag, products + channel), tag, products + channel);
      };
      size_t channel = 0;
      for (; channel + kLanes <= channels; channel += kLanes) add(kFloats, channel);
      for (; channel < channels; ++channel) add(hn::CappedTag<float, 1>(), channel);
    }
  }
}

void Run(const graph::Instruction& next, float* scratch) {
  if (const auto* rows = std::get_if<ForRows>(&next)) {
    RunFormula(*rows);
  } else if (const auto* product = std::get_if<Multiply>(&next)) {
    GeneralProduct::Run(*product, scratch);
  } else if (const auto* forward = std::get_if<Convolve>(&next)) {
    forward->layer.x_is_input ? SparseConvolution(forward->layer, scratch).Forward(forward->y)
                              : TrainingConvolution(forward->layer, scratch).Forward(forward->y);
  } else if (const auto* back = std::get_if<ConvolveBack>(&next)) {
    back->layer.x_is_input ? SparseConvolution(back->layer, scratch).Backward(*back)
                           : TrainingConvolution(back->layer, scratch).Backward(*back);
  } else {
    AddUpColumns(std::get<SumColumns>(next));
  }
}

// A layer's gradients need no more than the layer does.
size_t ScratchFor(const graph::Instruction& next) {
  const auto* forward = std::get_if<Convolve>(&next);
  return kPanelSize + (forward ? PointMatrices(forward->layer).size() : 0);
}

}  // namespace

HostKernels MakeInstructionKernels() { return {Run, RunFormula<formula::ForExamples>, ScratchFor}; }

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
