#pragma once

#include <string>
#include <vector>

#include "backends/cuda/cuda_backend.h"
#include "neural/backend_loader.h"

namespace salvo {

// Salvo's own backends, then the names of lc0's that stand for one of them.
std::vector<std::string> BackendNames();

// A BackendLoader.
absl::StatusOr<std::unique_ptr<Backend>> LoadBackend(const BackendRequest& request,
                                                     const Notifier& notify);

// One of Salvo's own that run a network, with no fallback, and no comparison with the processor.
absl::StatusOr<std::unique_ptr<Backend>> MakeUncheckedBackend(const std::string& name,
                                                              const std::string& options,
                                                              Network network, int cores);

// Every GPU backend trains on cuDNN. The request's weights play no part.
absl::StatusOr<TrainingDevices> LoadTrainingDevices(const BackendRequest& request,
                                                    TrainingPrecision precision,
                                                    Toggle tensor_cores, const Notifier& notify);

}  // namespace salvo
