#pragma once

#include <optional>
#include <vector>

#include "backends/cuda/convolver.h"
#include "backends/cuda/transformer_kernels.h"
#include "neural/fusion.h"

namespace salvo::cuda {

// A network's weights on a device, and the steps that use them. Tensors are named by the numbers of
// their buffers, of which each stream has a set.
struct DeviceNetwork {
  static absl::StatusOr<DeviceNetwork> Upload(const FusedGraph& graph, const Parameters& parameters,
                                              Convolver& convolver);

  struct Layer {
    int input = 0;
    std::optional<int> residual;
    int output = 0;
    int rows = 0;  // For each position.
    int inputs = 0;
    int outputs = 0;
    std::optional<int> filters;     // The convolver's, for a 3x3 kernel.
    const void* weights = nullptr;  // Otherwise.
    const float* biases = nullptr;  // Null if the product is all that there is to do.
    Activation activation = Activation::kNone;
    std::optional<ExciteArguments> excitation;  // With its weights and biases only.
    std::optional<NormArguments> norm;          // Without its epilogue and rows.
  };

  // The arguments of these lack the tensors.
  struct Rearrangement {
    int first = 0;
    std::optional<int> second;  // Unless it is constant.
    int output = 0;
    RearrangeArguments arguments{};
  };

  struct Gates {
    int input = 0;
    int output = 0;
    GateArguments arguments{};
  };

  struct Attention {
    int input = 0;
    std::optional<int> pair_biases;
    int output = 0;
    AttentionArguments arguments{};
  };

  struct Head {
    int input = 0;
    std::optional<int> keys = std::nullopt;
    HeadLayer layer{};  // Without its inputs.
  };

  int planes = 0;
  std::vector<std::variant<Layer, Rearrangement, Gates, Attention>> steps;
  Head policy;
  Head value;
  std::optional<Head> moves_left;
  const int* policy_places = nullptr;

  std::vector<size_t> buffer_sizes;  // In numbers for each position.
  int most_channels = 0;
  std::vector<DeviceMemory> memory;  // All that the pointers point to.
};

}  // namespace salvo::cuda
