#include "system/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <array>
#include <fstream>

namespace salvo {

int AvailableCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::string ProcessorName() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name"))
      return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "unknown";
}

size_t AvailableMemoryBytes() {
  size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (size_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  // The graph reserves twice the address space that it may fill.
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0) {
    bytes = std::min<size_t>(bytes, space.rlim_cur / 2);
  }
  return bytes;
}

DotProducts AvailableDotProducts() {
  DotProducts has;
#if defined(__x86_64__)
  std::array<std::array<unsigned, 4>, 2> leaves{};
  for (unsigned i = 0; i < leaves.size() && i <= leaves[0][0]; ++i) {
    __get_cpuid_count(7, i, leaves[i].data(), &leaves[i][1], &leaves[i][2], &leaves[i][3]);
  }
  has.avx512_vnni = (leaves[0][2] & bit_AVX512VNNI) != 0;
  has.avx512_bf16 = (leaves[1][0] & bit_AVX512BF16) != 0;
  has.avx_vnni = (leaves[1][0] & bit_AVXVNNI) != 0;
  has.spare_adders = __builtin_cpu_is("amd") != 0;
#elif defined(__aarch64__)
  has.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return has;
}

std::filesystem::path ExecutableDirectory() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

}  // namespace salvo
