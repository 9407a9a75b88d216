#include "training/new_network.h"

#include <algorithm>

namespace salvo {

// A generated network has the right tensors and weights, but noise where neutral values belong.
lczero::NetworkFile NewNetwork(const NetworkShape& shape) {
  lczero::NetworkFile file = GenerateNetworkFile(shape);
  // Batch normalisation would cancel these.
  std::erase_if(file.tensors, [&](const auto& tensor) {
    const std::string& name = tensor.first;
    return name.ends_with("/biases") &&
           file.tensors.contains(name.substr(0, name.rfind('/')) + "/means");
  });
  for (auto& [name, values] : file.tensors) {
    const std::string kind = name.substr(name.rfind('/') + 1);
    if (kind == "weights") {
      const bool last = name.ends_with("/fc2/weights") || name == "policy/conv/weights" ||
                        name.ends_with("/excite/weights");
      for (float& weight : values) weight *= last ? 0.1f : 0.5f;
    } else if (name != "moves_left/fc2/biases") {
      std::ranges::fill(values,
                        kind == "variances" || kind == "gammas" || kind == "scales" ? 1 : 0);
    }
  }
  return file;
}

}  // namespace salvo
