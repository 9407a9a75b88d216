#include "backends/onnx/runtime.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <span>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "system/files.h"

namespace salvo::ort {
namespace {

constexpr char kVariable[] = "SALVO_ONNXRUNTIME";

absl::StatusOr<SharedLibrary> OpenRuntimeLibrary() {
  if (const std::string named = EnvironmentOr(kVariable, ""); !named.empty()) {
    // A name without a folder would be looked for everywhere but here.
    std::error_code absent;
    const std::filesystem::path path = std::filesystem::canonical(named, absent);
    absl::StatusOr<SharedLibrary> library = SharedLibrary::Open(absent ? named : path.string());
    RETURN_IF_ERROR(Explained(absl::StrCat("cannot open ", kVariable), library.status()));
    return library;
  }
  const std::string file = SharedLibrary::FileName("onnxruntime");
  for (const std::string& name : {file, file + ".1"}) {
    if (absl::StatusOr<SharedLibrary> library = SharedLibrary::Open(name); library.ok())
      return library;
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "ONNX Runtime was not found; put ", file, " beside the program, or name it in ", kVariable));
}

std::mutex runtime_mutex;

}  // namespace

absl::StatusOr<const Runtime*> Runtime::Get() {
  // It is never destroyed, as the library may be gone by then.
  static const Runtime* started = nullptr;
  const std::lock_guard lock(runtime_mutex);
  if (started) return started;
  // Its own call for this comes too late for the first event.
  SetEnvironment("ORT_DISABLE_TELEMETRY=1");
  ASSIGN_OR_RETURN(SharedLibrary library, OpenRuntimeLibrary());
  std::unique_ptr<Runtime> runtime(new Runtime(std::move(library)));
  RETURN_IF_ERROR(runtime->Start());
  return started = runtime.release();
}

absl::Status Runtime::Start() {
  constexpr uint32_t kOldestVersion = 17;  // The one that Windows 11 comes with.
  constexpr uint32_t kPlugInVersion = 22;
  constexpr int kLogOnlyFatal = 4;  // Failures come back to us anyway.
  struct Base {
    void* const* (*get_api)(uint32_t version);
    const char* (*get_version_string)();
  };
  const Base* (*get_base)() = nullptr;
  RETURN_IF_ERROR(library_.Find("OrtGetApiBase", get_base));
  version_ = get_base()->get_version_string();
  // Asking for a version that it lacks would print a complaint.
  uint32_t major = 0, minor = 0;
  std::sscanf(version_.c_str(), "%u.%u", &major, &minor);
  has_plug_ins_ = major > 1 || minor >= kPlugInVersion;
  if (major > 1 || minor >= kOldestVersion) {
    table_ = get_base()->get_api(has_plug_ins_ ? kPlugInVersion : kOldestVersion);
  }
  if (!table_) {
    return absl::FailedPreconditionError(
        absl::StrCat("ONNX Runtime ", version_, " is older than 1.", kOldestVersion));
  }
  RETURN_IF_ERROR(Call(api::kCreateEnv, kLogOnlyFatal, "salvo", &environment_));
  RETURN_IF_ERROR(Call(api::kDisableTelemetryEvents, environment_));
  RETURN_IF_ERROR(Call(api::kCreateCpuMemoryInfo, /*allocator=*/0, /*memory=*/0, &host_memory_));
  char** names = nullptr;
  int count = 0;
  RETURN_IF_ERROR(Call(api::kGetAvailableProviders, &names, &count));
  providers_.assign(names, names + count);
  return Call(api::kReleaseAvailableProviders, names, count);
}

absl::Status Runtime::Check(Failure* failure) const {
  if (!failure) return absl::OkStatus();
  const Owned<Failure> owned(failure, (*this)[api::kReleaseStatus]);
  std::string message((*this)[api::kGetErrorMessage](failure));
  std::ranges::replace(message, '\n', ' ');
  // The cause may follow a trail of its source files and their functions' signatures.
  if (const size_t end = message.find(") ", message.rfind(".cc:"));
      message.starts_with('/') && end != std::string::npos) {
    message.erase(0, end + 2);
  }
  return absl::InternalError("ONNX Runtime: " + message);
}

bool Runtime::WasBuiltWith(const std::string& provider) const {
  return std::ranges::count(providers_, provider) > 0;
}

absl::StatusOr<std::vector<const Device*>> Runtime::PlugInDevices(const std::string& provider,
                                                                  const std::string& file) const {
  static std::set<std::string> registered;
  const std::lock_guard lock(runtime_mutex);
  if (!registered.contains(file)) {
    std::error_code ignored;
    std::filesystem::path path = library_.path().parent_path() / file;
    if (!path.has_parent_path() || !exists(path, ignored)) path = SharedLibrary::Locate(file);
    // The runtime looks for a bare name in its own folder.
    const bool opened =
        has_plug_ins_ &&
        Call(api::kRegisterExecutionProviderLibrary, environment_, file.c_str(), path.c_str()).ok();
    if (!opened) {
      return absl::FailedPreconditionError(absl::StrCat(
          "ONNX Runtime ", version_, " lacks ", provider, ", and cannot open ", path.string()));
    }
    registered.insert(file);
  }
  const Device* const* all = nullptr;
  size_t count = 0;
  RETURN_IF_ERROR(Call(api::kGetEpDevices, environment_, &all, &count));
  std::vector<const Device*> devices;
  for (const Device* device : std::span(all, count)) {
    if ((*this)[api::kEpDeviceEpName](device) == provider) devices.push_back(device);
  }
  return devices;
}

}  // namespace salvo::ort
