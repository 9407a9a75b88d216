#include "backends/wrappers/spread_backend.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "backends/host/host_batch.h"
#include "base/status_macros.h"
#include "neural/sample_batches.h"

namespace salvo {
namespace {

absl::StatusOr<CostModel> MeasureCost(Backend& device) {
  constexpr int kRounds = 3;
  const int size = std::max(device.traits().best_batch, 2);
  ASSIGN_OR_RETURN(const double one, TimeBatch(device, 1, kRounds));
  ASSIGN_OR_RETURN(const double many, TimeBatch(device, size, kRounds));
  // Noise could make positions look free, so they count for at least a twentieth of a full batch.
  const double each = std::max((many - one) / (size - 1), many / size / 20);
  return CostModel{std::max(many - each * size, 0.0), each};
}

class SpreadBackend : public Backend {
 public:
  explicit SpreadBackend(std::vector<std::unique_ptr<Backend>> devices)
      : devices_(std::move(devices)), costs_(devices_.size()), queued_(devices_.size()) {}

  // Times the devices, and joins their traits.
  absl::Status Survey() {
    for (size_t i = 0; i < devices_.size(); ++i) {
      ASSIGN_OR_RETURN(costs_[i], MeasureCost(*devices_[i]));
    }
    traits_ = devices_[0]->traits();
    traits_.batches_in_flight = 2;  // One is gathered while the other is evaluated.
    traits_.batch_sizes.clear();
    for (const std::unique_ptr<Backend>& device : std::span(devices_).subspan(1)) {
      absl::StrAppend(&traits_.description, " + ", device->traits().description);
      traits_.best_batch += device->traits().best_batch;
      ++traits_.threads;
    }
    return absl::OkStatus();
  }

  absl::Status SetThreads(int threads) override {
    for (const auto& device : devices_) RETURN_IF_ERROR(device->SetThreads(threads));
    return Survey();
  }

  const BackendTraits& traits() const override { return traits_; }

  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    std::vector<std::unique_ptr<Batch>> parts;
    for (const std::unique_ptr<Backend>& device : devices_) {
      ASSIGN_OR_RETURN(parts.emplace_back(), device->NewBatch(capacity));
    }
    return std::make_unique<SpreadBatch>(*this, capacity, std::move(parts));
  }

 private:
  class SpreadBatch : public HostBatch {
   public:
    SpreadBatch(SpreadBackend& owner, int capacity, std::vector<std::unique_ptr<Batch>> parts)
        : HostBatch(capacity), owner_(owner), parts_(std::move(parts)), shares_(parts_.size()) {}

    void Submit(int size, std::stop_token stop) override {
      owner_.Book(size, shares_);
      for (size_t i = 0, first = 0; i < parts_.size(); first += shares_[i++]) {
        if (shares_[i] == 0) continue;
        std::copy_n(&queries_[first], shares_[i], parts_[i]->queries().begin());
        parts_[i]->Submit(shares_[i], stop);
      }
    }

    absl::Status Await() override {
      absl::Status status;
      for (size_t i = 0, first = 0; i < parts_.size(); first += shares_[i++]) {
        if (shares_[i] == 0) continue;
        status.Update(parts_[i]->Await());
        owner_.Release(i, shares_[i]);
        std::copy_n(parts_[i]->answers().begin(), shares_[i], &answers_[first]);
      }
      return status;
    }

   private:
    SpreadBackend& owner_;
    std::vector<std::unique_ptr<Batch>> parts_;
    std::vector<int> shares_;
  };

  void Book(int positions, std::span<int> shares) {
    const std::lock_guard lock(mutex_);
    ShareOut(positions, costs_, queued_, shares);
    for (size_t i = 0; i < shares.size(); ++i) queued_[i] += costs_[i].Seconds(shares[i]);
  }

  void Release(size_t device, int positions) {
    const std::lock_guard lock(mutex_);
    queued_[device] -= costs_[device].Seconds(positions);
  }

  std::vector<std::unique_ptr<Backend>> devices_;
  std::vector<CostModel> costs_;
  std::mutex mutex_;
  std::vector<double> queued_;  // Seconds of work, by device. Guarded by the mutex.
  BackendTraits traits_;
};

}  // namespace

void ShareOut(int positions, std::span<const CostModel> costs, std::span<const double> queued,
              std::span<int> shares) {
  const auto start = [&](size_t i) { return queued[i] + costs[i].fixed; };
  // Each round drops the devices that would start after the others had finished.
  double end = INFINITY;
  for (size_t round = 0; round < costs.size(); ++round) {
    double rate = 0;
    double work = positions;
    for (size_t i = 0; i < costs.size(); ++i) {
      if (start(i) >= end) continue;
      rate += 1 / costs[i].each;
      work += start(i) / costs[i].each;
    }
    end = work / rate;
  }
  // Rounding the running total, rather than each share, keeps the sum exact.
  double exact = 0;
  int given = 0;
  for (size_t i = 0; i < costs.size(); ++i) {
    exact += std::max(end - start(i), 0.0) / costs[i].each;
    shares[i] = static_cast<int>(std::lround(exact)) - given;
    given += shares[i];
  }
  SALVO_ASSERT(given == positions);
}

absl::StatusOr<std::unique_ptr<Backend>> MakeSpreadBackend(
    std::vector<std::unique_ptr<Backend>> devices) {
  if (devices.size() == 1) return std::move(devices[0]);
  for (const std::unique_ptr<Backend>& device : devices) {
    if (device->traits().network.input.number != devices[0]->traits().network.input.number) {
      return absl::InvalidArgumentError("the backends take different inputs");
    }
  }
  auto backend = std::make_unique<SpreadBackend>(std::move(devices));
  RETURN_IF_ERROR(backend->Survey());
  return backend;
}

}  // namespace salvo
