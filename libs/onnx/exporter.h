// Translates a network's graph into ONNX's operators.
#pragma once

#include "graph/graph.h"
#include "onnx/signature.h"

namespace salvo::onnx {

inline constexpr int kOldestOpset = 7;
inline constexpr int kNewestOpset = 22;

struct ExportOptions {
  ElementType type = ElementType::kFloat;
  int opset = 17;  // The first with LayerNormalization.
  int batch = 0;   // 0 leaves it to whoever runs the model.
  // Spells out LayerNormalization in any opset, for converters that lack it.
  bool plain_operators = false;

  std::string input = "input";            // [batch, channels, 8, 8]
  std::string policy = "policy";          // Logits.
  std::string value = "value";            // After tanh or, if there are three, softmax.
  std::string moves_left = "moves_left";  // If the graph has it.
  std::map<std::string, std::string> metadata = {};
};

// The bytes of an .onnx file. It fails if the type cannot hold a weight, or the opset lacks the
// type.
absl::StatusOr<std::string> Export(graph::Graph plain, const ExportOptions& options);

}  // namespace salvo::onnx
