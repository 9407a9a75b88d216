#include "training/data_summary.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "training/examples.h"
#include "training/game_reader.h"

namespace salvo {
namespace {

absl::Status CountGames(const lczero::Chunk& chunk, DataSummary& summary) {
  GameReader reader(chunk);
  Example example;
  for (std::vector<lczero::TrainingRecord> game; reader.Next(game);) {
    const lczero::TrainingRecord& first = game[0];
    const std::optional<InputFormat> format =
        InputFormat::FromNumber(static_cast<int>(first.input_format));
    if (!format)
      return absl::DataLossError(
          absl::StrCat("its input format has the unknown number ", first.input_format));
    for (const lczero::TrainingRecord& record : game)
      RETURN_IF_ERROR(ToExample(record, *format, 0, example));
    for (const lczero::TrainingRecord& record : game) summary.visits += record.visits;
    ++summary.outcomes[1 + OutcomeForWhite(first)];
    ++summary.games;
    summary.records += std::ssize(game);
    summary.versions[static_cast<int>(first.version)] += std::ssize(game);
    summary.input_formats[format->number] += std::ssize(game);
  }
  return reader.status();
}

}  // namespace

absl::StatusOr<DataSummary> SummariseData(const std::vector<std::string>& paths,
                                          const Notifier& notify,
                                          const std::function<void(double done)>& on_progress) {
  ASSIGN_OR_RETURN(const lczero::ChunkList list, lczero::ListChunks(paths));
  if (list.chunks.empty() && list.faults.empty())
    return absl::NotFoundError("there are no training files, whose names end in .gz");
  DataSummary summary;
  const auto report = [&](const std::string& fault) {
    ++summary.damaged;
    notify(fault);
  };
  std::ranges::for_each(list.faults, report);
  for (const lczero::Chunk& chunk : list.chunks) {
    if (const absl::Status status = CountGames(chunk, summary); !status.ok())
      report(absl::StrCat(chunk.name(), ": ", status.message()));
    on_progress(static_cast<double>(++summary.files) / static_cast<double>(list.chunks.size()));
  }
  return summary;
}

}  // namespace salvo
