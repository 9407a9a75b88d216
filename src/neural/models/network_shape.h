// The sizes and choices that make a new network of lc0's kinds. A stored one needs none of them:
// its tensors tell.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "lczero/network_file.h"

namespace salvo {

// The defaults make a tiny tower, for tests.
struct NetworkShape {
  int blocks = 1;
  int channels = 16;
  int se_hidden = 4;  // 0 for no squeeze-excitation.
  bool classical_policy = false;
  bool wdl = true;
  bool moves_left = true;
  bool mish = false;
  int input_format = 1;
  // With encoders it is a transformer, in which any blocks come first.
  int encoders = 0;
  int heads = 2;
  int head_size = 8;
  int ffn_channels = 24;
  int smolgen = 0;         // Its size for each head, or 0 for none.
  int dense_position = 0;  // The size of a square's learnt position code, or 0 for the map.
  lczero::LayerActivation ffn_activation = lczero::LayerActivation::kDefault;
  bool attention_policy = false;  // A transformer always has it.
  int policy_encoders = 0;
  // Of the value and moves-left heads.
  int summary_channels = 3;
  int summary_hidden = 21;
  uint64_t seed = 1;
};

// "6x64" is a tower of 6 blocks and 64 channels, and "t10x256" a transformer of 10 encoders. Both
// have the heads and proportions that are customary for lc0. "a6x64" is that tower with an
// attention policy and narrower heads, and "bt4" is the shape of lc0's BT4.
absl::StatusOr<NetworkShape> ParseShape(const std::string& text);

}  // namespace salvo
