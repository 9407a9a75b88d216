#include "training/learning/orthogonalisation.h"

#include <algorithm>
#include <cmath>

namespace salvo {
namespace {

// Keller Jordan's iteration x = a x + (b G + c G G) x, with G = x x'. Five rounds of it take any
// singular value from 0.002 to 1 to between 0.68 and 1.21.
constexpr float kLinear = 3.4445f;
constexpr float kCubic = -4.775f;
constexpr float kQuintic = 2.0315f;
constexpr int kRounds = 5;

constexpr float kTypicalStep = 0.2f;

struct Workspace {
  float* copy;
  float* gram;
  float* polynomial;
};

void Orthogonalise(float* step, int rows, int columns, const Workspace& room,
                   std::vector<Instruction>& program) {
  using instruction::ForRows, instruction::Multiply;
  const bool wide = rows <= columns;
  const auto [side, length] = std::minmax(rows, columns);
  const Multiply::Matrix gram{room.gram, side};
  const Multiply::Matrix polynomial{room.polynomial, side};
  Multiply::Matrix x{step, columns};
  Multiply::Matrix next{room.copy, columns};
  program.emplace_back(ForRows{1, rows * columns, formula::ToUnitLength{step}});
  for (int round = 0; round < kRounds; ++round, std::swap(x, next)) {
    const Multiply::Matrix lying = wide ? x : x.Transposed();
    program.insert(
        program.end(),
        {Multiply{side, side, length, gram, lying, lying.Transposed()},
         ForRows{side, side, formula::Mix{polynomial.data, gram.data, kCubic}},
         Multiply{side, side, side, polynomial, gram, gram, true, kQuintic},
         ForRows{rows, columns, formula::Mix{next.data, x.data, kLinear}},
         Multiply{rows, columns, side, next, wide ? polynomial : x, wide ? x : polynomial, true}});
  }
  const float scale = kTypicalStep * std::sqrt(static_cast<float>(length));
  program.emplace_back(ForRows{rows, columns, formula::Mix{step, x.data, scale}});
}

}  // namespace

std::vector<Instruction> Orthogonalisation(const ParameterLayout& layout, float* steps,
                                           DeviceArena& arena) {
  const std::vector<ParameterLayout::Entry> matrices = layout.Matrices();
  size_t largest = 1;
  size_t side = 1;
  for (const ParameterLayout::Entry& matrix : matrices) {
    largest = std::max(largest, matrix.size);
    side = std::max(side, std::min(matrix.rows(), matrix.columns()));
  }
  const Workspace room{arena.Allocate(largest), arena.Allocate(side * side),
                       arena.Allocate(side * side)};
  std::vector<Instruction> program;
  for (const ParameterLayout::Entry& matrix : matrices) {
    Orthogonalise(steps + matrix.offset, static_cast<int>(matrix.rows()),
                  static_cast<int>(matrix.columns()), room, program);
  }
  return program;
}

}  // namespace salvo
