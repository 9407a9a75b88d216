#pragma once

#include "absl/status/statusor.h"
#include "lczero/network_file.h"
#include "neural/models/network.h"

namespace salvo {

// The graph of a file's body and heads. Adds neutral values for tensors that the file leaves out.
absl::StatusOr<Graph> BuildGraph(lczero::NetworkFile& file, const HeadChoice& heads);

}  // namespace salvo
