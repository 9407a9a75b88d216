#include "training/checkpoint.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "lczero/gzip_file.h"
#include "lczero/network_writer.h"
#include "system/files.h"

// A checkpoint is a gzip file, for the sake of its checksum. It holds a line of JSON, and then four
// network files in float32 whose sizes that line gives.
namespace salvo {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, step, time, values)

namespace {

constexpr std::string_view kCheckpointStart = "{\"format\":\"salvo-checkpoint\"";

absl::StatusOr<Checkpoint> ParseCheckpoint(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string start, lczero::ReadInflated(path, kCheckpointStart.size()));
  if (start != kCheckpointStart) return absl::DataLossError("it is not a checkpoint");
  ASSIGN_OR_RETURN(const std::string bytes,
                   lczero::ReadInflated(path, 5 * lczero::kMaxNetworkBytes));
  size_t at = bytes.find('\n');
  const auto header = nlohmann::json::parse(bytes.substr(0, at++));
  if (header.at("version") != Checkpoint::kVersion) {
    return absl::UnimplementedError("its version is " + header.at("version").dump() +
                                    ", which needs a newer Salvo");
  }
  Checkpoint checkpoint;
  header.at("origin").get_to(checkpoint.origin);
  header.at("step").get_to(checkpoint.step);
  header.at("loss_scale").get_to(checkpoint.loss_scale);
  header.at("steps_at_scale").get_to(checkpoint.steps_at_scale);
  header.at("history").get_to(checkpoint.history);
  int section = 0;
  for (lczero::Tensors* tensors : {&checkpoint.network.tensors, &checkpoint.average,
                                   &checkpoint.first_moment, &checkpoint.second_moment}) {
    const size_t size = header.at("sections").at(section);
    if (size > bytes.size() - at) return absl::DataLossError("the file is truncated");
    ASSIGN_OR_RETURN(lczero::NetworkFile file, lczero::ParseNetworkFile(bytes.substr(at, size)));
    at += size;
    if (section++ == 0) {
      checkpoint.network = std::move(file);
    } else {
      *tensors = std::move(file.tensors);
    }
  }
  return checkpoint;
}

}  // namespace

absl::Status WriteCheckpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  std::string sections = lczero::SerializeExactly(checkpoint.network);
  std::vector<size_t> sizes{sections.size()};
  for (const lczero::Tensors* tensors :
       {&checkpoint.average, &checkpoint.first_moment, &checkpoint.second_moment}) {
    const std::string section = lczero::SerializeExactly({{}, {}, "", *tensors});
    sizes.push_back(section.size());
    sections += section;
  }
  // The keys are sorted, so "format" comes first.
  const nlohmann::json header{
      {"format", "salvo-checkpoint"},        {"version", Checkpoint::kVersion},
      {"origin", checkpoint.origin},         {"step", checkpoint.step},
      {"loss_scale", checkpoint.loss_scale}, {"steps_at_scale", checkpoint.steps_at_scale},
      {"history", checkpoint.history},       {"sections", sizes}};
  sections.insert(0, header.dump() + "\n");
  return WriteFile(path, lczero::Gzip(sections, /*level=*/0));
}

absl::StatusOr<Checkpoint> ReadCheckpoint(const std::filesystem::path& path) {
  absl::StatusOr<Checkpoint> checkpoint;
  try {
    checkpoint = ParseCheckpoint(path.string());
  } catch (const nlohmann::json::exception&) {
    checkpoint = absl::DataLossError("its header is damaged");
  }
  if (checkpoint.ok()) return checkpoint;
  return absl::Status(
      checkpoint.status().code(),
      absl::StrCat("cannot resume from '", path.string(), "': ", checkpoint.status().message()));
}

}  // namespace salvo
