// Writes lc0's network files.
#pragma once

#include <string>

#include "lczero/network_file.h"

namespace lczero {

// The bytes of a .pb file that every lc0 with the network's features loads. Tensors are rounded to
// 16 bits, and must be finite.
std::string Serialize(const NetworkFile& file);

// With the tensors in float32, which lc0 reads from 0.33 on. The version is written as it is given.
std::string SerializeExactly(const NetworkFile& file);

}  // namespace lczero
