// What an ONNX model takes and gives, read without a runtime.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "onnx/element_type.h"

namespace salvo::onnx {

// An input or an output, whose first dimension is the batch.
struct Port {
  std::string name;
  ElementType type = ElementType::kFloat;
  int64_t batch = 0;                     // 0 if the caller may choose it.
  std::string batch_name = {};           // Of a batch that the caller may choose.
  std::vector<int64_t> dimensions = {};  // The others. 0 for one that is not stated.
};

struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, std::string> metadata;
};

// Refuses a model that keeps its weights in other files.
absl::StatusOr<Signature> ReadSignature(const std::string& model);

}  // namespace salvo::onnx
