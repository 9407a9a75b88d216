// ONNX Runtime's C interface, opened when it is first needed, so that Salvo builds and starts
// without it. The library hands out one table of functions, whose slots never move.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "onnx/element_type.h"
#include "system/shared_library.h"

namespace salvo::ort {

// Opaque to us.
struct Device;
struct Environment;
struct Failure;
struct MemoryInfo;
struct ProviderOptions;
struct Session;
struct SessionOptions;
struct TensorInfo;
struct Value;

template <int kSlot, typename Signature>
struct Function {};

using Texts = const char* const*;

// The slots and signatures are those of OrtApi in onnxruntime_c_api.h.
namespace api {
inline constexpr Function<2, const char*(const Failure*)> kGetErrorMessage;
inline constexpr Function<3, Failure*(int, const char*, Environment**)> kCreateEnv;
inline constexpr Function<6, Failure*(const Environment*)> kDisableTelemetryEvents;
inline constexpr Function<8, Failure*(const Environment*, const void*, size_t,
                                      const SessionOptions*, Session**)>
    kCreateSessionFromArray;
inline constexpr Function<9, Failure*(Session*, const void*, Texts, const Value* const*, size_t,
                                      Texts, size_t, Value**)>
    kRun;
inline constexpr Function<10, Failure*(SessionOptions**)> kCreateSessionOptions;
inline constexpr Function<17, Failure*(SessionOptions*)> kDisableMemPattern;
inline constexpr Function<23, Failure*(SessionOptions*, int)> kSetSessionGraphOptimizationLevel;
inline constexpr Function<24, Failure*(SessionOptions*, int)> kSetIntraOpNumThreads;
inline constexpr Function<49, Failure*(const MemoryInfo*, void*, size_t, const int64_t*, size_t,
                                       onnx::ElementType, Value**)>
    kCreateTensorWithDataAsOrtValue;
inline constexpr Function<51, Failure*(Value*, void**)> kGetTensorMutableData;
inline constexpr Function<64, Failure*(const TensorInfo*, size_t*)> kGetTensorShapeElementCount;
inline constexpr Function<65, Failure*(const Value*, TensorInfo**)> kGetTensorTypeAndShape;
inline constexpr Function<69, Failure*(int, int, MemoryInfo**)> kCreateCpuMemoryInfo;
inline constexpr Function<93, void(Failure*)> kReleaseStatus;
inline constexpr Function<95, void(Session*)> kReleaseSession;
inline constexpr Function<96, void(Value*)> kReleaseValue;
inline constexpr Function<99, void(TensorInfo*)> kReleaseTensorTypeAndShapeInfo;
inline constexpr Function<100, void(SessionOptions*)> kReleaseSessionOptions;
inline constexpr Function<124, Failure*(SessionOptions*, const char*, int64_t)>
    kAddFreeDimensionOverrideByName;
inline constexpr Function<125, Failure*(char***, int*)> kGetAvailableProviders;
inline constexpr Function<126, Failure*(char**, int)> kReleaseAvailableProviders;
inline constexpr Function<216, Failure*(SessionOptions*, const char*, Texts, Texts, size_t)>
    kSessionOptionsAppendExecutionProvider;

// Three providers each have four functions of their own for their options.
template <int kCreateSlot, int kAppendSlot>
struct OptionFunctions {
  static constexpr Function<kCreateSlot, Failure*(ProviderOptions**)> kCreate{};
  static constexpr Function<kCreateSlot + 1, Failure*(ProviderOptions*, Texts, Texts, size_t)>
      kUpdate{};
  static constexpr Function<kCreateSlot + 3, void(ProviderOptions*)> kRelease{};
  static constexpr Function<kAppendSlot, Failure*(SessionOptions*, const ProviderOptions*)>
      kAppend{};
};
using TensorRt = OptionFunctions<171, 170>;
using Cuda = OptionFunctions<205, 204>;
using Rocm = OptionFunctions<255, 153>;

// These came with version 1.22.
inline constexpr Function<301, Failure*(Environment*, const char*,
                                        const std::filesystem::path::value_type*)>
    kRegisterExecutionProviderLibrary;
inline constexpr Function<303, Failure*(const Environment*, const Device* const**, size_t*)>
    kGetEpDevices;
inline constexpr Function<304, Failure*(SessionOptions*, Environment*, const Device* const*, size_t,
                                        Texts, Texts, size_t)>
    kSessionOptionsAppendExecutionProviderV2;
inline constexpr Function<312, const char*(const Device*)> kEpDeviceEpName;
}  // namespace api

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Runtime {
 public:
  // The library that SALVO_ONNXRUNTIME names, or else one beside the program or on the system's
  // path. It allows a process only one environment, so all backends share this.
  static absl::StatusOr<const Runtime*> Get();

  template <int kSlot, typename Signature>
  Signature* operator[](Function<kSlot, Signature> /*function*/) const {
    return reinterpret_cast<Signature*>(table_[kSlot]);
  }
  absl::Status Call(auto function, auto... arguments) const {
    return Check((*this)[function](arguments...));
  }
  absl::Status Check(Failure* failure) const;

  // For a function whose last argument receives what `release` frees.
  template <typename T, int kSlot>
  absl::StatusOr<Owned<T>> Make(Function<kSlot, void(T*)> release, auto function,
                                auto... arguments) const {
    T* made = nullptr;
    if (absl::Status status = Call(function, arguments..., &made); !status.ok()) return status;
    return Owned<T>(made, (*this)[release]);
  }

  const std::string& version() const { return version_; }
  const SharedLibrary& library() const { return library_; }
  Environment* environment() const { return environment_; }
  const MemoryInfo* host_memory() const { return host_memory_; }
  // By their full names, such as "CUDAExecutionProvider".
  bool WasBuiltWith(const std::string& provider) const;
  // Those that a plug-in's provider offers. Plug-ins are looked for beside the library first.
  absl::StatusOr<std::vector<const Device*>> PlugInDevices(const std::string& provider,
                                                           const std::string& file) const;

 private:
  explicit Runtime(SharedLibrary library) : library_(std::move(library)) {}
  absl::Status Start();

  SharedLibrary library_;
  void* const* table_ = nullptr;
  bool has_plug_ins_ = false;
  std::string version_;
  std::vector<std::string> providers_;
  Environment* environment_ = nullptr;
  MemoryInfo* host_memory_ = nullptr;
};

}  // namespace salvo::ort
