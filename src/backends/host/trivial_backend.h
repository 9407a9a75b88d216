// The `trivial` backend, which lets Salvo play without a network.
#pragma once

#include "backends/backend_kind.h"
#include "backends/host/serial_backend.h"
#include "neural/material.h"

namespace salvo {

class TrivialBackend : public SerialBackend {
 public:
  // A batch gains it no speed, but spreads the search's own cost for one.
  TrivialBackend() : SerialBackend({.description = "trivial", .network = {}, .best_batch = 32}) {}

  static MadeBackend Make(const BackendSetup& /*setup*/) {
    return std::make_unique<TrivialBackend>();
  }

  void Evaluate(const Query& query, Answer& answer) const override {
    EvaluateByMaterial(query, answer);
  }
};

inline constexpr BackendKind kTrivialBackend{
    .name = "trivial", .make = TrivialBackend::Make, .needs_network = false};

}  // namespace salvo
