// Takes the place of this folder's other sources in a build without the CUDA Toolkit.
#include "backends/cuda/cuda_backend.h"

namespace salvo::cuda {

absl::StatusOr<DeviceInfo> DescribeDevice(int /*gpu*/) {
  return absl::UnimplementedError("this Salvo was built without the CUDA Toolkit and cuDNN");
}

absl::Status CheckPrimitives(int gpu) { return DescribeDevice(gpu).status(); }

MadeBackend MakeBackend(const Network& /*network*/, const Settings& settings) {
  return DescribeDevice(settings.gpu).status();
}

absl::StatusOr<std::unique_ptr<TrainingDevice>> MakeTrainingDevice(
    int gpu, const TrainingSettings& /*settings*/) {
  return DescribeDevice(gpu).status();
}

}  // namespace salvo::cuda
