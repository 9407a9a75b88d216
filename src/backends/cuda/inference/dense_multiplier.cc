#include "backends/cuda/inference/dense_multiplier.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "backends/cuda/runtime/launch_timer.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

Grid GridOfProduct(int tile, const ProductOperands& operands) {
  return {Groups(operands.outputs, kProductShapes[tile].outputs),
          Groups(operands.rows, kProductShapes[tile].rows)};
}

// All that a product's time depends on.
std::string ShapeOfProduct(const ProductArguments& product) {
  const auto& [operands, epilogue, copy, scales, shifts] = product;
  return absl::StrJoin(
      std::array<int, 8>{operands.rows, operands.depth, operands.outputs,
                         epilogue.biases != nullptr, epilogue.residual != nullptr,
                         static_cast<int>(epilogue.activation), copy.data != nullptr, copy.alone},
      " ");
}

}  // namespace

std::string DenseMultiplier::Way::name() const {
  const char* const sums = arithmetic == Arithmetic::kFp16Sums ? "Fp16Sums" : "Fp32Sums";
  if (tile == kCublas) return absl::StrCat("cuBLAS", sums);
  return absl::StrCat("Product", arithmetic == Arithmetic::kInt8 ? "Int8Tile" : sums, tile);
}

absl::Status DenseMultiplier::Start(const Settings& settings, const DeviceInfo& device,
                                    Timings* timings) {
  device_ = device;
  timings_ = timings;
  if (settings.kind != Kind::kTensorCore) return absl::OkStatus();
  may_use_cublas_ = settings.cutlass != Toggle::kOn && settings.product_tile < 0;
  ASSIGN_OR_RETURN(const bool has_cutlass, HasKernel(Way{0, Arithmetic::kFp32Sums}.name()));
  lacks_cutlass_ = !has_cutlass;
  for (int tile = 0; tile < kProductTiles && has_cutlass && settings.cutlass != Toggle::kOff;
       ++tile) {
    if (kProductShapes[tile].SharedBytes(device.kernel_capability) <= device.shared_bytes &&
        (settings.product_tile < 0 || settings.product_tile == tile)) {
      tiles_.push_back(tile);
    }
  }
  if (!tiles_.empty() || (may_use_cublas_ && settings.int8 != Toggle::kOn)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      lacks_cutlass_ ? "those options need CUTLASS, and this Salvo was built without it"
                     : "no product with those options fits " + device.name);
}

std::string DenseMultiplier::description() const {
  if (lacks_cutlass_) return "cuBLAS, as this Salvo was built without CUTLASS";
  const auto on_cublas = [](const auto& choice) { return choice.second.tile == kCublas; };
  if (std::ranges::all_of(choices_, on_cublas)) return "cuBLAS";
  return std::ranges::any_of(choices_, on_cublas) ? "CUTLASS and cuBLAS" : "CUTLASS";
}

absl::Status DenseMultiplier::Enqueue(Queue queue, const MatrixMultiplier& cublas,
                                      Arithmetic arithmetic, const ProductArguments& product,
                                      const std::optional<NormArguments>& norm) {
  const Call call{queue, cublas, product, norm};
  const std::pair key(ShapeOfProduct(product) + (norm ? " norm" : ""), arithmetic);
  if (!choices_.contains(key)) {
    const std::vector<Way> ways = WaysFor(arithmetic);
    ASSIGN_OR_RETURN(const Way way, timings_&& ways.size() > 1 ? Fastest(ways, call, key.first)
                                                               : Guess(ways, product.operands));
    choices_.emplace(key, way);
  }
  return Run(choices_.at(key), call);
}

// The most exact come first.
std::vector<DenseMultiplier::Way> DenseMultiplier::WaysFor(Arithmetic arithmetic) const {
  using enum Arithmetic;
  std::vector<Way> ways;
  for (const Arithmetic exact :
       arithmetic == kFasterSums ? std::vector{kFp32Sums, kFp16Sums} : std::vector{arithmetic}) {
    // In int8 cuBLAS would write 32-bit sums, and a second pass over those would undo the gain.
    if (may_use_cublas_ && exact != kInt8) ways.push_back({kCublas, exact});
    for (const int tile : tiles_) ways.push_back({tile, exact});
  }
  SALVO_ASSERT(!ways.empty());
  return ways;
}

// The largest tile that still gives every multiprocessor a block.
DenseMultiplier::Way DenseMultiplier::Guess(std::span<const Way> ways,
                                            const ProductOperands& operands) const {
  Way guess = ways.front();
  if (guess.tile == kCublas) return guess;
  for (const Way way : ways) {
    const Grid grid = GridOfProduct(way.tile, operands);
    if (way.tile > guess.tile && grid.columns * grid.rows >= device_.multiprocessors) guess = way;
  }
  return guess;
}

// The operands are a real batch's. On zeros a card draws less power, and other tiles would win.
absl::StatusOr<DenseMultiplier::Way> DenseMultiplier::Fastest(std::span<const Way> ways,
                                                              const Call& call,
                                                              const std::string& shape) {
  constexpr double kFp16SumsHandicap = 1.1;  // Rounding more must gain something.
  Way fastest = ways.front();
  double best = INFINITY;
  for (const Way way : ways) {
    ASSIGN_OR_RETURN(double cost, timings_->Seconds(way.name() + " " + shape, call.queue.stream,
                                                    [&] { return Run(way, call); }));
    if (way.arithmetic == Arithmetic::kFp16Sums) cost *= kFp16SumsHandicap;
    if (cost < best) fastest = way;
    best = std::min(best, cost);
  }
  return fastest;
}

// A norm needs whole rows, so it has a kernel of its own, which can take over the epilogue. Where
// the product adds the residual instead, that traffic hides behind its arithmetic. An activation
// stays with the norm, as a squared one could overflow fp16.
absl::Status DenseMultiplier::Run(Way way, const Call& call) const {
  if (!call.norm) return Multiply(way, call, call.product);
  ProductArguments product = call.product;
  NormArguments norm = *call.norm;
  product.copy = {};
  const bool product_adds = way.tile != kCublas && norm.epilogue.activation == Activation::kNone;
  Epilogue& spared = product_adds ? norm.epilogue : product.epilogue;
  spared = {nullptr, nullptr, Activation::kNone, spared.output, spared.channels};
  RETURN_IF_ERROR(Multiply(way, call, product));
  return FinishAndNormalise(call.queue, norm);
}

absl::Status DenseMultiplier::Multiply(Way way, const Call& call,
                                       const ProductArguments& product) const {
  const ProductOperands& given = product.operands;
  const Epilogue& epilogue = product.epilogue;
  if (way.tile != kCublas) {
    const ProductTile& tile = kProductShapes[way.tile];
    return Launch{call.queue.stream, way.name(), GridOfProduct(way.tile, given), tile.threads(),
                  tile.SharedBytes(device_.kernel_capability)}
        .With(product);
  }
  const auto name = [&] {
    return absl::StrCat(way.name(), ", ", given.depth, " to ", given.outputs, " channels");
  };
  RETURN_IF_ERROR(LaunchTimer::Around(call.queue.stream, name, [&] {
    return call.cublas.Enqueue(given.input, given.weights, epilogue.output, given.rows, given.depth,
                               given.outputs, way.arithmetic == Arithmetic::kFp16Sums);
  }));
  SALVO_ASSERT(epilogue.biases || !product.copy.data);
  return epilogue.biases ? FinishInPlace(call.queue, given.rows, epilogue, product.copy)
                         : absl::OkStatus();
}

}  // namespace salvo::cuda
