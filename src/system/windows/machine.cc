#include "system/machine.h"

#include <array>
#include <atomic>
#include <bit>

#include "absl/strings/ascii.h"
#include "system/windows/handle.h"

namespace salvo {
namespace {

// Windows puts at most 64 processors in a group. A process that was confined to some of one group's
// stays there.
bool MayUseSeveralGroups() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return GetActiveProcessorGroupCount() > 1 && allowed == all;
}

// Before Windows 11 all threads start in one group, so each new one moves to the next in turn.
void NTAPI OnThreadEvent(void* /*module*/, DWORD event, void* /*reserved*/) {
  if (event != DLL_THREAD_ATTACH || !MayUseSeveralGroups()) return;
  static std::atomic<unsigned> threads = 0;
  GROUP_AFFINITY affinity{};
  affinity.Group = ++threads % GetActiveProcessorGroupCount();
  affinity.Mask = ~KAFFINITY{0} >> (64 - GetActiveProcessorCount(affinity.Group));
  SetThreadGroupAffinity(GetCurrentThread(), &affinity, nullptr);
}

// The loader calls what is in this section, on every thread that starts.
[[gnu::section(".CRT$XLB"), gnu::used]] const PIMAGE_TLS_CALLBACK kThreadHook = OnThreadEvent;

}  // namespace

int AvailableCores() {
  if (MayUseSeveralGroups()) return static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return std::max(std::popcount(allowed), 1);
}

std::string ProcessorName() {
  std::array<char, 256> name{"unknown"};
  DWORD size = name.size();
  RegGetValueA(HKEY_LOCAL_MACHINE, R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
               "ProcessorNameString", RRF_RT_REG_SZ, nullptr, name.data(), &size);
  return std::string(absl::StripAsciiWhitespace(name.data()));
}

size_t AvailableMemoryBytes() {
  MEMORYSTATUSEX memory{};
  memory.dwLength = sizeof(memory);
  GlobalMemoryStatusEx(&memory);
  return memory.ullTotalPhys;
}

std::filesystem::path ExecutableDirectory() {
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), path.size()));
  return std::filesystem::path(path).parent_path();
}

}  // namespace salvo
