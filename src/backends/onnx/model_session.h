// One model, loaded into ONNX Runtime, that answers queries.
#pragma once

#include <mutex>

#include "backends/onnx/providers.h"
#include "neural/models/onnx_network.h"
#include "neural/query.h"

namespace salvo::ort {

struct SessionSettings {
  const Provider* provider = nullptr;
  int gpu = 0;
  int threads = 1;
  int optimize = 3;  // From 0, for leaving the model as it is.
};

class ModelSession {
 public:
  // If the two sizes are equal, it is compiled for that batch alone. The network's ports must
  // outlive it, but not the model's bytes.
  absl::Status Open(const OnnxNetwork& network, const SessionSettings& settings, int smallest_batch,
                    int largest_batch);

  // Pads the queries to a batch of that size. Any thread may call it.
  absl::Status Run(std::span<const Query> queries, int size, std::span<Answer> answers);

 private:
  std::string ExpandPlanes(std::span<const Query> queries, int size) const;
  absl::StatusOr<const void*> NumbersOf(Value* output, size_t expected) const;
  absl::Status ReadAnswers(std::span<const Owned<Value>> outputs, std::span<const Query> queries,
                           int size, std::span<Answer> answers) const;

  const Runtime* runtime_ = nullptr;
  const OnnxNetwork* network_ = nullptr;
  Owned<Session> session_{nullptr, nullptr};
  std::mutex
      running_;  // DirectML allows one call at a time, and the others gain nothing from more.
};

}  // namespace salvo::ort
