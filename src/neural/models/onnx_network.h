// Networks as ONNX models with lc0's conventions: to export them, to wrap them, and to run them.
#pragma once

#include "neural/models/network.h"
#include "onnx/exporter.h"

namespace salvo {

inline constexpr char kOnnxWdlName[] = "/output/wdl";
inline constexpr char kOnnxValueName[] = "/output/value";

// With lc0's names for the tensors.
onnx::ExportOptions Lc0ExportOptions();

// An empty name for the value becomes lc0's. The model's metadata keep the input format.
absl::StatusOr<lczero::NetworkFile> ExportNetwork(Network network, onnx::ExportOptions options);

// Makes a network file of a bare model. The tensors that `model` leaves unnamed are found by their
// sizes, and the input format is that in the metadata, or else the classical one.
absl::StatusOr<lczero::NetworkFile> WrapModel(lczero::OnnxModel model);

// A wrapped model whose tensors are known to be what its file says.
struct OnnxNetwork {
  static absl::StatusOr<OnnxNetwork> Of(lczero::NetworkFile file);
  // The errors name the file.
  static absl::StatusOr<OnnxNetwork> Load(const std::string& path);

  NetworkTraits traits;
  std::string model;
  onnx::Port input;
  std::vector<onnx::Port> outputs;  // The policy, the value, and any moves left.
};

}  // namespace salvo
