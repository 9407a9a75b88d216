#include "backends/onnx/model_session.h"

#include <bit>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "backends/startup_cache.h"
#include "base/status_macros.h"
#include "system/files.h"
#include "system/lc0_folders.h"

namespace salvo::ort {

absl::Status ModelSession::Open(const OnnxNetwork& network, const SessionSettings& settings,
                                int smallest_batch, int largest_batch) {
  constexpr std::array kLevels{0, 1, 2, 99};  // The runtime's GraphOptimizationLevel.
  network_ = &network;
  ASSIGN_OR_RETURN(runtime_, Runtime::Get());
  ASSIGN_OR_RETURN(const Owned<SessionOptions> options,
                   runtime_->Make(api::kReleaseSessionOptions, api::kCreateSessionOptions));
  RETURN_IF_ERROR(runtime_->Call(api::kSetIntraOpNumThreads, options.get(), settings.threads));
  RETURN_IF_ERROR(runtime_->Call(api::kSetSessionGraphOptimizationLevel, options.get(),
                                 kLevels[settings.optimize]));
  if (const std::string& batch = network.input.batch_name;
      smallest_batch == largest_batch && !batch.empty()) {
    RETURN_IF_ERROR(runtime_->Call(api::kAddFreeDimensionOverrideByName, options.get(),
                                   batch.c_str(), largest_batch));
  }
  const auto cache_folder = [&] {
    const std::string facts =
        absl::StrCat(runtime_->version(), " ", settings.gpu, " ", settings.optimize, " ",
                     smallest_batch, " ", largest_batch);
    const uint64_t key = Fingerprint(network.model, Fingerprint(facts, 0));
    const std::filesystem::path folder =
        Lc0CacheFolder() / "salvo" / settings.provider->backend / absl::StrCat(absl::Hex(key));
    MakeFolder(folder).IgnoreError();  // The provider says if it cannot do without.
    return folder.string();
  };
  if (settings.provider->on_gpu()) {
    const absl::Status appended = settings.provider->append(
        {*runtime_, options.get(), settings.gpu, network.input.type == onnx::ElementType::kFloat16,
         network.input.name, smallest_batch, largest_batch, cache_folder});
    // A provider is in the library whether or not its card and its maker's libraries are there.
    if (!appended.ok()) return absl::FailedPreconditionError(appended.message());
  }
  ASSIGN_OR_RETURN(session_, runtime_->Make(api::kReleaseSession, api::kCreateSessionFromArray,
                                            runtime_->environment(), network.model.data(),
                                            network.model.size(), options.get()));
  return absl::OkStatus();
}

absl::Status ModelSession::Run(std::span<const Query> queries, int size,
                               std::span<Answer> answers) {
  SALVO_ASSERT(std::ssize(queries) <= size && answers.size() >= queries.size());
  const onnx::Port& port = network_->input;
  std::string planes = ExpandPlanes(queries, size);
  const std::array<int64_t, 4> shape{size, kInputPlanes, graph::kGridSide, graph::kGridSide};
  ASSIGN_OR_RETURN(const Owned<Value> input,
                   runtime_->Make(api::kReleaseValue, api::kCreateTensorWithDataAsOrtValue,
                                  runtime_->host_memory(), planes.data(), planes.size(),
                                  shape.data(), shape.size(), port.type));

  const char* const input_name = port.name.c_str();
  const Value* const input_value = input.get();
  std::vector<const char*> names;
  for (const onnx::Port& output : network_->outputs) names.push_back(output.name.c_str());
  std::vector<Value*> values(names.size());
  std::unique_lock lock(running_);
  const absl::Status status =
      runtime_->Call(api::kRun, session_.get(), nullptr, &input_name, &input_value, 1, names.data(),
                     names.size(), values.data());
  lock.unlock();
  std::vector<Owned<Value>> outputs;
  outputs.reserve(values.size());
  for (Value* value : values) outputs.emplace_back(value, (*runtime_)[api::kReleaseValue]);
  return status.ok() ? ReadAnswers(outputs, queries, size, answers) : status;
}

std::string ModelSession::ExpandPlanes(std::span<const Query> queries, int size) const {
  const onnx::ElementType type = network_->input.type;
  const size_t width = SizeOf(type);
  std::string bytes(width * size * kInputPlanes * kSquares, '\0');
  char* plane = bytes.data();
  for (const Query& query : queries) {
    const std::string numbers = Pack(std::array{1.0f, query.planes.clock}, type);
    for (int index = 0; index < kInputPlanes; ++index, plane += width * kSquares) {
      const char* const number = &numbers[index == kClockPlane ? width : 0];
      for (uint64_t mask = query.planes.masks[index]; mask != 0; mask &= mask - 1) {
        // Copies of a known size compile to one instruction.
        char* const to = plane + width * std::countr_zero(mask);
        width == 2 ? std::memcpy(to, number, 2) : std::memcpy(to, number, 4);
      }
    }
  }
  return bytes;
}

absl::StatusOr<const void*> ModelSession::NumbersOf(Value* output, size_t expected) const {
  ASSIGN_OR_RETURN(
      const Owned<TensorInfo> info,
      runtime_->Make(api::kReleaseTensorTypeAndShapeInfo, api::kGetTensorTypeAndShape, output));
  size_t count = 0;
  RETURN_IF_ERROR(runtime_->Call(api::kGetTensorShapeElementCount, info.get(), &count));
  if (count != expected) {
    return absl::DataLossError(
        absl::StrCat("an output of the model has ", count, " numbers instead of ", expected));
  }
  void* numbers = nullptr;
  RETURN_IF_ERROR(runtime_->Call(api::kGetTensorMutableData, output, &numbers));
  return numbers;
}

absl::Status ModelSession::ReadAnswers(std::span<const Owned<Value>> outputs,
                                       std::span<const Query> queries, int size,
                                       std::span<Answer> answers) const {
  enum Output { kPolicy, kValue, kMovesLeft };
  constexpr float kRounding = 0.02f;  // Enough for bf16.
  const NetworkTraits& traits = network_->traits;
  const std::array<size_t, 3> widths{kPolicySize, traits.has_wdl ? 3U : 1U, 1};
  std::array<const void*, 3> numbers{};
  for (size_t i = 0; i < outputs.size(); ++i) {
    ASSIGN_OR_RETURN(numbers[i], NumbersOf(outputs[i].get(), size * widths[i]));
  }
  for (size_t n = 0; n < queries.size(); ++n) {
    const auto at = [&](Output output, int index) {
      return Unpack(numbers[output], n * widths[output] + index, network_->outputs[output].type);
    };
    Answer& answer = answers[n];
    for (int i = 0; i < queries[n].move_count; ++i)
      answer.logits[i] = at(kPolicy, queries[n].policy_indices[i]);
    const float win = at(kValue, 0);
    const float loss = traits.has_wdl ? at(kValue, 2) : 0;
    answer.d = traits.has_wdl ? at(kValue, 1) : 0;
    answer.q = win - loss;
    answer.m = traits.has_moves_left ? at(kMovesLeft, 0) : 0;
    if (!answer.IsFinite(queries[n].move_count))
      return absl::InternalError("its results are not finite");
    const float total = traits.has_wdl ? win + answer.d + loss : 1;
    if (std::abs(total - 1) > kRounding ||
        std::abs(answer.q) + std::abs(answer.d) > 1 + kRounding) {
      return absl::DataLossError(
          "the model's value is out of range; it must end in softmax or tanh");
    }
    answer.q = std::clamp(answer.q / total, -1.0f, 1.0f);
    answer.d /= total;
  }
  return absl::OkStatus();
}

}  // namespace salvo::ort
