#pragma once

#include "backends/registry.h"
#include "training/examples.h"
#include "training/learning/training_checks.h"

namespace salvo {

inline TrainingDevices DevicesFor(const std::string& backend,
                                  const std::string& options = "threads=1",
                                  TrainingPrecision precision = TrainingPrecision::kFp32,
                                  Toggle tensor_cores = Toggle::kAuto) {
  return LoadTrainingDevices({"", backend, options}, precision, tensor_cores, [](const auto&) {})
      .value();
}

// Between them they have every operation, and sizes that fill no vector.
inline constexpr NetworkShape kTower{.blocks = 2, .channels = 9, .se_hidden = 3, .mish = true};
inline constexpr NetworkShape kOldTower{
    .channels = 17, .se_hidden = 0, .classical_policy = true, .wdl = false, .moves_left = false};
inline constexpr NetworkShape kTransformer{.blocks = 0,
                                           .channels = 10,
                                           .mish = true,
                                           .encoders = 2,
                                           .head_size = 5,
                                           .ffn_channels = 11,
                                           .smolgen = 5,
                                           .dense_position = 2,
                                           .ffn_activation = lczero::LayerActivation::kSquaredRelu};
inline constexpr NetworkShape kMapTransformer{.blocks = 0,
                                              .channels = 6,
                                              .mish = true,
                                              .encoders = 1,
                                              .head_size = 3,
                                              .ffn_channels = 5,
                                              .ffn_activation = lczero::LayerActivation::kTanh};
inline constexpr NetworkShape kAttentionTower{.channels = 6,
                                              .mish = true,
                                              .head_size = 3,
                                              .ffn_channels = 5,
                                              .attention_policy = true,
                                              .policy_encoders = 1};

}  // namespace salvo
