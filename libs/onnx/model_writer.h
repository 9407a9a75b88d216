// Writes an ONNX model, operator by operator. Tensors go by their names.
#pragma once

#include <variant>

#include "onnx/signature.h"

namespace salvo::onnx {

using Integers = std::vector<int64_t>;

class ModelWriter {
 public:
  using Attributes = std::map<std::string, std::variant<int64_t, float, Integers>>;

  // These return the name of the new tensor.
  std::string Node(const char* op, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {}, std::string output = "");
  std::string Constant(std::span<const float> values, const Integers& dimensions, ElementType type);
  std::string Constant(const Integers& values);

  std::string Finish(const Signature& signature, int opset) &&;

 private:
  std::string NewName(const char* kind);
  std::string Initializer(const std::string& bytes, const Integers& dimensions, ElementType type);

  // Apart, so that a model begins with what is quick to read.
  std::string nodes_;
  std::string weights_;
  int tensors_ = 0;
};

}  // namespace salvo::onnx
