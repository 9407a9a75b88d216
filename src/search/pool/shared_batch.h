// Lets several searches on one thread fill one batch. To each it looks like a backend of its own,
// and all that they have submitted is evaluated together as soon as one of them awaits.
#pragma once

#include <memory>
#include <vector>

#include "neural/backend.h"
#include "search/pool/simulated_device.h"

namespace salvo {

class SharedBatch : public Backend {
 public:
  SharedBatch(Backend& backend, int users, const SimulatedDevice& simulated = {});

  const BackendTraits& traits() const override { return traits_; }
  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override;

 private:
  class Share;

  absl::Status Evaluate();

  Backend& backend_;
  BackendTraits traits_;
  std::unique_ptr<Batch> batch_;
  std::vector<Share*> submitted_;
};

}  // namespace salvo
