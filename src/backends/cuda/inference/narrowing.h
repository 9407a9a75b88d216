// Decides which of tensor-core's dense layers may sum in fp16, and which run in int8.
#pragma once

#include "backends/cuda/inference/device_network.h"

namespace salvo::cuda {

struct Narrowing {
  // Leaves the choice in `on_device`, and describes it. The text is empty if there was nothing to
  // choose.
  absl::StatusOr<std::string> Choose() const;

  const Settings& settings;
  const DeviceInfo& device;
  const Network& network;
  const graph::Graph& fused;
  bool has_int8;
  DeviceNetwork& on_device;
  Backend& backend;  // Which runs `on_device`.
};

}  // namespace salvo::cuda
