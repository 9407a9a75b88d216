#include "training/learning/orthogonalisation.h"

namespace salvo {
namespace {

// Keller Jordan's iteration x = a x + (b G + c G G) x, with G = x x'. Five rounds of it take any
// singular value from 0.002 to 1 to between 0.68 and 1.21.
constexpr float kLinear = 3.4445f;
constexpr float kCubic = -4.775f;
constexpr float kQuintic = 2.0315f;
constexpr int kRounds = 5;

// The root mean square of AdamW's steps. Matching it lets both use one learning rate.
constexpr float kTypicalStep = 0.2f;

struct Workspace {
  float* copy;
  float* gram;
  float* polynomial;
};

int ColumnsOf(graph::Dimensions weights) { return weights.inputs * weights.taps; }
int ShorterSide(graph::Dimensions weights) { return std::min(weights.outputs, ColumnsOf(weights)); }

void Orthogonalise(float* step, int rows, int columns, const Workspace& workspace,
                   std::vector<graph::Instruction>& program) {
  using graph::instruction::ForRows, graph::instruction::Multiply, graph::op::Scale;
  const bool wide = rows <= columns;
  const auto [side, length] = std::minmax(rows, columns);
  const Multiply::Matrix gram{workspace.gram, side};
  const Multiply::Matrix polynomial{workspace.polynomial, side};
  Multiply::Matrix x{step, columns};
  Multiply::Matrix next{workspace.copy, columns};
  program.emplace_back(
      ForRows::OverArrays(graph::formula::ToUnitLength{}, 1, rows * columns, step, step));
  for (int round = 0; round < kRounds; ++round, std::swap(x, next)) {
    // G is the smaller of x x' and x' x.
    const Multiply::Matrix lying = wide ? x : x.Transposed();
    program.insert(
        program.end(),
        {Multiply{side, side, length, gram, lying, lying.Transposed()},
         ForRows::OverArrays(Scale{kCubic}, side, side, polynomial.data, gram.data),
         Multiply{side, side, side, polynomial, gram, gram, true, kQuintic},
         ForRows::OverArrays(Scale{kLinear}, rows, columns, next.data, x.data),
         Multiply{rows, columns, side, next, wide ? polynomial : x, wide ? x : polynomial, true}});
  }
  const Scale scale{kTypicalStep * std::sqrt(static_cast<float>(length))};
  program.emplace_back(ForRows::OverArrays(scale, rows, columns, step, x.data));
}

}  // namespace

bool IsOrthogonalised(const graph::op::Parameter& parameter) {
  constexpr int kShortestSide = 8;  // Leaves out the heads' last layers, as Muon's author advises.
  return parameter.role == graph::Role::kWeights &&
         ShorterSide(parameter.dimensions) >= kShortestSide;
}

std::vector<graph::Instruction> Orthogonalisation(const graph::ParameterLayout& layout,
                                                  float* steps, DeviceArena& arena) {
  std::vector<graph::ParameterLayout::Entry> matrices;
  std::ranges::copy_if(layout.entries(), std::back_inserter(matrices), IsOrthogonalised);
  size_t largest = 1;
  size_t side = 1;
  for (const graph::ParameterLayout::Entry& matrix : matrices) {
    largest = std::max(largest, matrix.dimensions.size());
    side = std::max<size_t>(side, ShorterSide(matrix.dimensions));
  }
  const Workspace workspace{arena.Allocate(largest), arena.Allocate(side * side),
                            arena.Allocate(side * side)};
  std::vector<graph::Instruction> program;
  for (const graph::ParameterLayout::Entry& matrix : matrices) {
    Orthogonalise(steps + matrix.offset, matrix.dimensions.outputs, ColumnsOf(matrix.dimensions),
                  workspace, program);
  }
  return program;
}

}  // namespace salvo
