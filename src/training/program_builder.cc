#include "training/program_builder.h"

namespace salvo {

Buffer ProgramBuilder::New(size_t floats) {
  std::vector<float*>& free = free_[floats];
  if (free.empty()) free.push_back(arena_.Allocate(floats));
  float* const memory = free.back();
  free.pop_back();
  return {memory, [&free](float* released) { free.push_back(released); }};
}

// In two stages where there are many rows, so that a GPU has enough to do at once.
void ProgramBuilder::AddColumns(int rows, int channels, float* sums, const float* x,
                                float* products, const float* y) {
  using instruction::SumColumns;
  if (!sums && !products) return;
  if (sums && (rows <= groups() || groups() == 1))
    return Emit(SumColumns{1, rows, channels, sums, x, products, y, true});
  const size_t size = static_cast<size_t>(groups()) * channels;
  const Buffer part_sums = New(size);
  const Buffer part_products = New(size);
  Emit(SumColumns{groups(), rows / groups(), channels, part_sums.get(), x, part_products.get(), y});
  for (const auto& [to, parts] :
       {std::pair(sums, part_sums.get()), {products, part_products.get()}}) {
    if (to) Emit(SumColumns{1, groups(), channels, to, parts, nullptr, nullptr, true});
  }
}

}  // namespace salvo
