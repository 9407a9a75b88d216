#include "backends/cuda/cuda_backend.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "backends/cuda/device_batch.h"
#include "base/status_macros.h"
#include "neural/batch_timing.h"

namespace salvo::cuda {
namespace {

// Each size costs a graph and some tuning. From 64 on, padding wastes under a quarter.
std::vector<int> BatchSizesUpTo(int largest) {
  std::vector<int> sizes;
  for (int size = 1; size < largest;) {
    sizes.push_back(size);
    const int octave = static_cast<int>(std::bit_floor(static_cast<unsigned>(size)));
    size += size < 16 ? size : octave / (size < 64 ? 2 : 4);
  }
  sizes.push_back(largest);
  return sizes;
}

class CudaBackend : public Backend {
 public:
  CudaBackend(const NetworkTraits& network, int gpu) {
    traits_.network = network;
    traits_.threads = 2;
    traits_.batches_in_flight = 2;
    lanes_.gpu = gpu;
  }
  // The libraries' handles must be destroyed on their own device.
  ~CudaBackend() override { cudaSetDevice(lanes_.gpu); }

  absl::Status Start(const FusedGraph& graph, const Parameters& parameters,
                     const Settings& settings, const DeviceInfo& device) {
    ASSIGN_OR_RETURN(convolver_, settings.kind == Kind::kTensorCore
                                     ? MakeMmaConvolver(settings, device)
                                     : MakeCudnnConvolver(settings, device));
    ASSIGN_OR_RETURN(network_, DeviceNetwork::Upload(graph, parameters, *convolver_));
    for (int i = 0; i < settings.streams; ++i) {
      ASSIGN_OR_RETURN(Lane lane, Lane::Create(network_, *convolver_, settings, device));
      lanes_.all.push_back(std::move(lane));
    }
    traits_.batch_sizes = lanes_.batch_sizes = BatchSizesUpTo(settings.max_batch);
    traits_.best_batch = settings.max_batch;
    RETURN_IF_ERROR(settings.tune ? TimeEverySize() : TimeBatch(*this, 1, 1).status());

    traits_.description = absl::StrCat(
        kKindNames[static_cast<int>(settings.kind)], " (GPU ", settings.gpu, ": ", device.name,
        ", ", convolver_->description(), ", batches up to ", settings.max_batch, ")");
    return absl::OkStatus();
  }

  const BackendTraits& traits() const override { return traits_; }
  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    return NewDeviceBatch(lanes_, capacity);
  }

 private:
  // This also tunes and captures everything, so that no search has to.
  absl::Status TimeEverySize() {
    double seconds_for_one = 0;
    double best_rate = 0;
    for (const int size : traits_.batch_sizes) {
      ASSIGN_OR_RETURN(const double seconds,
                       TimeBatch(*this, size, static_cast<int>(lanes_.all.size()) + 2));
      if (size == 1) seconds_for_one = seconds;
      if (seconds <= 1.25 * seconds_for_one) traits_.cheap_batch = size;
      // A larger batch weakens the search, so it must be clearly faster.
      if (size / seconds > 1.03 * best_rate) {
        best_rate = size / seconds;
        traits_.best_batch = size;
      }
    }
    traits_.cheap_batch = std::min(traits_.cheap_batch, traits_.best_batch);
    return absl::OkStatus();
  }

  BackendTraits traits_;
  Lanes lanes_;
  DeviceNetwork network_;
  std::unique_ptr<Convolver> convolver_;  // Its handles go before the streams that they use.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> MakeBackend(Network network, const Settings& settings) {
  constexpr int kSmallestShrunkBatch = 8;
  ASSIGN_OR_RETURN(const DeviceInfo device, DescribeDevice(settings.gpu));
  RETURN_IF_ERROR(Check(cudaSetDevice(settings.gpu), "selecting the GPU"));
  ASSIGN_OR_RETURN(const FusedGraph graph, Fuse(network.graph, network.parameters, kHeadMultiple));
  for (Settings attempt = settings;; attempt.max_batch /= 2) {
    auto backend = std::make_unique<CudaBackend>(network.traits, settings.gpu);
    absl::Status status = backend->Start(graph, network.parameters, attempt, device);
    if (status.ok()) return backend;
    if (!absl::IsResourceExhausted(status) || attempt.max_batch / 2 < kSmallestShrunkBatch)
      return status;
  }
}

}  // namespace salvo::cuda
