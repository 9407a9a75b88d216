// A backend on one card: its network, its streams, and the batch sizes that it is tuned for.
#include "backends/cuda/cuda_backend.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "backends/batch_sizes.h"
#include "backends/cuda/inference/device_batch.h"
#include "backends/cuda/inference/narrowing.h"
#include "backends/cuda/kernels/transformer_kernels.h"
#include "base/status_macros.h"
#include "graph/fusion.h"
#include "neural/sample_batches.h"

namespace salvo::cuda {
namespace {

class CudaBackend : public Backend {
 public:
  CudaBackend(const NetworkTraits& network, int gpu) {
    traits_.network = network;
    // Enough to keep gathering while the card works on both streams.
    traits_.threads = 2;
    traits_.batches_in_flight = 2;
    pool_.gpu = gpu;
  }
  // The libraries' handles must be destroyed on their own device.
  ~CudaBackend() override { SelectGpu(pool_.gpu).IgnoreError(); }

  absl::Status Start(const Network& network, const graph::Graph& fused, const Settings& settings,
                     const DeviceInfo& device) {
    if (settings.tune) timings_ = std::make_unique<Timings>(settings, device);
    const auto make = settings.kind == Kind::kTensorCore ? MakeMmaConvolver : MakeCudnnConvolver;
    ASSIGN_OR_RETURN(convolver_, make(settings, device, timings_.get()));
    RETURN_IF_ERROR(multiplier_.Start(settings, device, timings_.get()));
    RETURN_IF_ERROR(network_.Upload(fused, *convolver_));
    for (int i = 0; i < settings.streams; ++i) {
      RETURN_IF_ERROR(
          pool_.streams.emplace_back(network_, *convolver_, multiplier_).Start(settings, device));
    }
    traits_.batch_sizes = pool_.batch_sizes = BatchSizesUpTo(settings.max_batch);
    traits_.best_batch = settings.max_batch;
    std::string dense;
    if (settings.kind == Kind::kTensorCore) {
      const Narrowing narrowing{settings, device, network, fused, multiplier_.has_int8(),
                                network_, *this};
      ASSIGN_OR_RETURN(dense, narrowing.Choose());
    }
    const int rounds = settings.streams + 2;  // The first on each stream tunes and captures.
    RETURN_IF_ERROR(settings.tune ? TimeBatchSizes(*this, rounds, traits_)
                                  : TimeBatch(*this, 1, 1).status());
    if (timings_ != nullptr) timings_->Save();

    traits_.description = absl::StrCat(kKindNames[static_cast<int>(settings.kind)], " (GPU ",
                                       settings.gpu, ": ", device.name);
    if (!dense.empty())
      dense = absl::StrCat("dense layers on ", multiplier_.description(), ": ", dense);
    for (const std::string& part : {convolver_->description(), dense}) {
      if (!part.empty()) traits_.description += ", " + part;
    }
    absl::StrAppend(&traits_.description, ", batches up to ", settings.max_batch, ")");
    return absl::OkStatus();
  }

  const BackendTraits& traits() const override { return traits_; }
  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    return NewDeviceBatch(pool_, capacity);
  }

 private:
  BackendTraits traits_;
  std::unique_ptr<Timings> timings_;  // Null unless it tunes.
  DenseMultiplier multiplier_;
  StreamPool pool_;
  DeviceNetwork network_;
  std::unique_ptr<Convolver> convolver_;  // Its handles go before the streams that they use.
};

}  // namespace

MadeBackend MakeBackend(const Network& network, const Settings& settings) {
  constexpr int kSmallestShrunkBatch = 8;  // With less, another backend would do better.
  ASSIGN_OR_RETURN(const DeviceInfo device, OpenDevice(settings.gpu));
  const graph::Graph fused =
      Fuse(network.graph, {.head_multiple = kHeadMultiple, .reads_whole_grid = true});
  for (Settings attempt = settings;; attempt.max_batch /= 2) {
    auto backend = std::make_unique<CudaBackend>(network.traits, settings.gpu);
    absl::Status status = backend->Start(network, fused, attempt, device);
    if (status.ok()) return backend;
    if (!absl::IsResourceExhausted(status) || attempt.max_batch / 2 < kSmallestShrunkBatch)
      return status;
  }
}

}  // namespace salvo::cuda
