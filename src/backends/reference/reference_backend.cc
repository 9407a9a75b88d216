#include "backends/reference/reference_backend.h"

#include "backends/host/host_training_device.h"
#include "backends/host/serial_backend.h"
#include "base/status_macros.h"
#include "graph/training/program.h"

namespace salvo {
namespace reference {

using namespace graph::instruction;
using graph::kConvolutionTaps, graph::kGridCells, graph::kGridSide;

// A ForRows or a ForExamples.
void Run(const auto& task) {
  std::visit([&](const auto& formula) { graph::RunOnHost(formula, task.operands); }, task.formula);
}

void Store(double sum, bool accumulates, float& to) {
  to = static_cast<float>(accumulates ? to + sum : sum);
}

void Run(const SumColumns& task) {
  for (int out = 0; out < task.groups * task.channels; ++out) {
    const size_t group = out / task.channels;
    double sum = 0;
    double product = 0;
    for (int row = 0; row < task.rows; ++row) {
      const size_t at = (group * task.rows + row) * task.channels + out % task.channels;
      sum += task.x[at];
      if (task.y) product += double{task.x[at]} * task.y[at];
    }
    Store(sum, task.accumulates, task.sums[out]);
    if (task.y) Store(product, task.accumulates, task.products[out]);
  }
}

void Run(const Multiply& task) {
  for (int n = 0; n < task.count; ++n) {
    const auto at = [n](const Multiply::Matrix& matrix, size_t row, size_t column) -> float& {
      if (matrix.transposed) std::swap(row, column);
      return matrix.data[n * matrix.matrix_stride + row * matrix.row_stride + column];
    };
    for (int row = 0; row < task.rows; ++row) {
      for (int column = 0; column < task.columns; ++column) {
        double sum = 0;
        for (int k = 0; k < task.depth; ++k) {
          sum += double{at(task.left, row, k)} * at(task.right, k, column);
        }
        Store(task.scale * sum, task.accumulates, at(task.out, row, column));
      }
    }
  }
}

// A convolution is a sum of terms y[i] += x[j] * filters[k]. Calls visit(i, j, k) for each.
void ForEachTerm(const Convolution& layer, const auto& visit) {
  for (int cell = 0; cell < layer.positions * kGridCells; ++cell) {
    for (int tap = 0; tap < kConvolutionTaps; ++tap) {
      const int down = tap / 3 - 1;
      const int across = tap % 3 - 1;
      const int line = cell % kGridCells / kGridSide + down;
      const int column = cell % kGridSide + across;
      if (line < 0 || line >= kGridSide || column < 0 || column >= kGridSide) continue;
      const size_t neighbour = cell + down * kGridSide + across;
      for (size_t out = 0; out < static_cast<size_t>(layer.outputs); ++out) {
        for (int in = 0; in < layer.inputs; ++in) {
          visit(cell * layer.outputs + out, neighbour * layer.inputs + in,
                (out * kConvolutionTaps + tap) * layer.inputs + in);
        }
      }
    }
  }
}

void Run(const Convolve& task) {
  const Convolution& layer = task.layer;
  std::vector<double> y(size_t{kGridCells} * layer.positions * layer.outputs);
  ForEachTerm(layer, [&](size_t i, size_t j, size_t k) { y[i] += layer.x[j] * layer.filters[k]; });
  std::ranges::copy(y, task.y);
}

void Run(const ConvolveBack& task) {
  const Convolution& layer = task.layer;
  std::vector<double> dx(size_t{kGridCells} * layer.positions * layer.inputs);
  std::vector<double> dw(size_t{kConvolutionTaps} * layer.inputs * layer.outputs);
  ForEachTerm(layer, [&](size_t i, size_t j, size_t k) {
    dx[j] += task.y_gradient[i] * layer.filters[k];
    dw[k] += task.y_gradient[i] * layer.x[j];
  });
  if (task.x_gradient) std::ranges::copy(dx, task.x_gradient);
  for (size_t k = 0; k < dw.size(); ++k)
    Store(dw[k], /*accumulates=*/true, task.filter_gradient[k]);
}

void RunInstruction(const graph::Instruction& next, float* /*scratch*/) {
  std::visit([](const auto& task) { Run(task); }, next);
}

class ReferenceBackend : public SerialBackend {
 public:
  explicit ReferenceBackend(Network network)
      : SerialBackend({.description = "reference", .network = network.traits}),
        graph_(std::move(network.graph)),
        layout_(graph_),
        weights_(graph::Share(layout_.Flatten(graph_.TakeParameters()))) {
    layout_.AddFixedValues(*weights_);
  }

  // A program for each query costs little beside running it, and lets threads share the backend.
  void Evaluate(const Query& query, Answer& answer) const override {
    std::vector<std::vector<float>> memory;
    graph::MemoryPlanner<float*> planner([&](size_t n) { return memory.emplace_back(n).data(); });
    const graph::Program program = Compile(graph_, layout_, {.weights = weights_->data()}, planner);
    for (int at = 0; at < kSquares * kInputPlanes; ++at) {
      const int plane = at % kInputPlanes;
      const bool is_set = query.planes.masks[plane] >> at / kInputPlanes & 1;
      program.input[at] = is_set ? query.planes.ValueOf(plane) : 0;
    }
    for (const graph::Instruction& next : program.forward) RunInstruction(next, nullptr);

    const graph::Outputs& outputs = graph_.outputs;
    const auto values = [&](graph::TensorId id) { return program.outputs.at(id).values; };
    for (int i = 0; i < query.move_count; ++i) {
      answer.logits[i] = 0;
      for (const auto& [tensor, places] : outputs.policy) {
        const int place = places[query.policy_indices[i]];
        if (place != graph::Lookup::kNone) answer.logits[i] += values(tensor)[place];
      }
    }
    answer.SetValue(values(outputs.value), traits().network.has_wdl);
    answer.m = outputs.moves_left ? *values(*outputs.moves_left) : 0;
  }

 private:
  graph::Graph graph_;
  graph::ParameterLayout layout_;
  graph::Values weights_;
};

MadeBackend Make(const BackendSetup& setup) {
  ASSIGN_OR_RETURN(Network network, setup.load_network());
  return MakeReferenceBackend(std::move(network));
}

absl::StatusOr<TrainingDevices> MakeTraining(const BackendSetup& setup,
                                             const TrainingSettings& settings) {
  const auto no_scratch = [](const graph::Instruction& /*next*/) { return size_t{0}; };
  return MakeHostTrainingDevices(setup, settings, "reference",
                                 {RunInstruction, Run<formula::ForExamples>, no_scratch});
}

}  // namespace reference

const BackendKind kReferenceBackend{"reference", reference::Make, reference::MakeTraining};

std::unique_ptr<Backend> MakeReferenceBackend(Network network) {
  return std::make_unique<reference::ReferenceBackend>(std::move(network));
}

}  // namespace salvo
