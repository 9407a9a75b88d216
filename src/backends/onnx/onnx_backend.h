// A backend that runs an ONNX model on one of ONNX Runtime's providers.
#pragma once

#include "backends/backend_kind.h"
#include "backends/onnx/model_session.h"

namespace salvo::ort {

struct Settings {
  SessionSettings session;
  // Batches are padded to one of these, in rising order. Empty for no padding.
  std::vector<int> batch_sizes = {};
  bool session_for_each_size = false;
  bool tune = false;  // Whether to time the sizes, and drop those that gain nothing.
};

MadeBackend MakeBackend(OnnxNetwork network, Settings settings);

}  // namespace salvo::ort
