// Usage: list-launches SHAPE BATCH OPTIONS
// Prints a line of JSON for each launch that tensor-core makes for one batch of a transformer, with
// the memory that it touches. The kernels do not run. bench/roofline.py reads this.
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "backends/cuda/runtime/kernel_calls.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "cuda_host/machine.h"
#include "neural/models/generated_network.h"
#include "neural/sample_batches.h"

namespace salvo::cuda {
namespace {

// Biases and other vectors are too small to count.
class LaunchRecord {
 public:
  LaunchRecord(const std::string& name, const void* arguments, int boards) {
    const auto is = [&](const char* prefix) { return name.starts_with(prefix); };
    const size_t squares = size_t{1} * boards * kSquares;
    if (is("Product") || is("cuBLAS")) {
      const auto& product = *static_cast<const ProductArguments*>(arguments);
      const auto& [input, weights, rows, depth, outputs] = product.operands;
      const size_t row_bytes = (is("ProductInt8") ? size_t{1} : size_t{2}) * depth;
      json_["product"] = {rows, depth, outputs};
      Touch(input, rows * row_bytes);
      Touch(weights, outputs * row_bytes);
      Finish(product.epilogue, product.copy, size_t{1} * rows * outputs);
    } else if (is("WarpNorm") || is("BlockNorm")) {
      const auto& norm = *static_cast<const NormArguments*>(arguments);
      FinishInPlace(norm.epilogue, norm.copy, size_t{1} * norm.rows * norm.epilogue.channels);
    } else if (is("Finish")) {
      const auto& finish = *static_cast<const FinishArguments*>(arguments);
      FinishInPlace(finish.epilogue, finish.copy, finish.size);
    } else if (is("MmaAttention")) {
      const auto& attention = *static_cast<const AttentionArguments*>(arguments);
      const size_t size = squares * attention.heads * attention.head_size;
      json_["product"] = {squares * attention.heads, attention.head_size, 2 * kSquares};
      Touch(attention.projections, 6 * size);
      Touch(attention.pair_biases, 2 * squares * attention.heads * kSquares);
      Finish({nullptr, nullptr, Activation::kNone, attention.output, 0}, attention.copy, size);
    } else if (is("Row")) {
      // In inference, a formula's own arguments are one word at most.
      const graph::Operands& operands =
          static_cast<const RowArguments<graph::op::Add>*>(arguments)->operands;
      for (const graph::Operand& input : operands.inputs)
        Touch(input.data, size_t{2} * boards * input.position_stride);
      Touch(operands.result.data, size_t{2} * boards * operands.result.position_stride);
    } else if (is("Expand")) {
      Touch(static_cast<const ExpandArguments*>(arguments)->output, 2 * squares * kInputPlanes);
    } else if (is("Heads")) {
      const OutputTensor& dots = static_cast<const HeadArguments*>(arguments)->policy[0];
      for (const void* tensor : {dots.data, dots.weights}) Touch(tensor, 2 * squares * dots.depth);
    } else {
      json_["unknown"] = true;
    }
    json_["name"] = name;
  }

  nlohmann::json& json() { return json_; }

 private:
  void Touch(const void* start, size_t bytes) {
    if (start && bytes > 0) json_["touches"].push_back({reinterpret_cast<uintptr_t>(start), bytes});
  }
  void Finish(const Epilogue& epilogue, const Int8Copy& copy, size_t size) {
    Touch(epilogue.residual, 2 * size);
    if (!copy.alone) Touch(epilogue.output, 2 * size);
    Touch(copy.data, size);
  }
  void FinishInPlace(const Epilogue& epilogue, const Int8Copy& copy, size_t size) {
    Touch(epilogue.output, 2 * size);
    Finish(epilogue, copy, size);
  }

  nlohmann::json json_;
};

absl::Status ListLaunches(const std::string& shape_text, int boards, const std::string& options) {
  cuda_host::Machine& machine = cuda_host::machine();
  machine.skips_work = true;
  ASSIGN_OR_RETURN(const NetworkShape shape, ParseShape(shape_text));
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Backend> backend,
      MakeUncheckedBackend(
          *FindBackendKind("tensor-core"),
          absl::StrCat("tune=false,graph_capture=false,streams=1,max_batch=", boards, ",", options),
          GenerateNetwork(shape), /*cores=*/1));
  const void* main_stream = nullptr;
  machine.on_launch = [&](const std::string& name, const void* stream, const void* arguments) {
    if (!main_stream) main_stream = stream;
    LaunchRecord record(name, arguments, boards);
    record.json()["aside"] = stream != main_stream;
    std::cout << record.json() << "\n";
  };
  return TimeBatch(*backend, boards, /*rounds=*/1).status();
}

}  // namespace
}  // namespace salvo::cuda

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  int boards = 0;
  const absl::Status status =
      argc == 4 && absl::SimpleAtoi(argv[2], &boards)
          ? salvo::cuda::ListLaunches(argv[1], boards, argv[3])
          : absl::InvalidArgumentError("usage: list-launches SHAPE BATCH OPTIONS");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
