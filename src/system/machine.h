// Facts about the computer.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace salvo {

// The processors that this process may run on.
int AvailableCores();

std::string ProcessorName();

// The memory of the machine or, if it is less, of the container.
size_t AvailableMemoryBytes();

// Extensions of the processor's vector instructions.
struct DotProducts {
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool amx_int8 = false;
  bool avx_vnni = false;
  bool neon_dot = false;
  // Whether additions of the widest vectors run beside their multiplications.
  bool spare_adders = false;
};
DotProducts AvailableDotProducts();

std::filesystem::path ExecutableDirectory();

}  // namespace salvo
