// A network, ready for a backend, and the ways to get one from an lc0 file.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "lczero/network_file.h"
#include "neural/encoding/input_format.h"

namespace salvo {

// What a network expects and provides, beyond priors and a value.
struct NetworkTraits {
  InputFormat input;
  bool has_wdl = false;
  bool has_moves_left = false;
  int64_t multiply_adds = 0;  // For one position, with no shortcuts.
};

// Copies are cheap, as they share their numbers.
struct Network {
  // The graph takes the input planes, and gives a logit for each policy index.
  static Network Of(graph::Graph graph, const InputFormat& input);

  NetworkTraits traits;
  graph::Graph graph;
};

// Which to use, of a file that has several. Empty for the usual one.
struct HeadChoice {
  std::string policy;
  std::string value;
};

// Refuses, by name, architectures that Salvo cannot run and tensors of the wrong size.
absl::StatusOr<Network> BuildNetwork(lczero::NetworkFile file, const HeadChoice& heads = {});

// The path may be kBuiltInNetwork, and a bare ONNX model comes wrapped. The errors of these two
// name the cause but not the path.
absl::StatusOr<lczero::NetworkFile> ReadNetwork(const std::string& path);
absl::StatusOr<std::string> ReadBareModel(const std::string& path);

// Whether the file is an ONNX model, bare or wrapped, which has no graph to build. It is quick.
bool HoldsOnnxModel(const std::string& path);

// The errors name the file.
absl::StatusOr<Network> LoadNetwork(const std::string& path, const HeadChoice& heads = {});
absl::Status NetworkError(const std::string& path, const absl::Status& cause);

}  // namespace salvo
