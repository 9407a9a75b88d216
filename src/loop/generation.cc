#include "loop/generation.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "system/files.h"
#include "training/report_page.h"

namespace salvo {

absl::Status WriteGeneration(const std::filesystem::path& path, const Generation& generation) {
  const nlohmann::json summary{{"version", 1},
                               {"generation", generation.measurement.step},
                               {"best", generation.best},
                               {"training_step", generation.training_step},
                               {"values", generation.measurement.values}};
  return WriteFile(path, summary.dump(2) + "\n");
}

absl::StatusOr<Generation> ReadGeneration(const std::filesystem::path& path) {
  try {
    const auto summary = nlohmann::json::parse(std::ifstream(path));
    Generation generation;
    if (summary.at("version") == 1) {
      summary.at("generation").get_to(generation.measurement.step);
      summary.at("values").get_to(generation.measurement.values);
      summary.at("best").get_to(generation.best);
      summary.at("training_step").get_to(generation.training_step);
      return generation;
    }
  } catch (const std::exception& error) {
    return absl::DataLossError(
        absl::StrCat("cannot resume from '", path.string(), "': ", error.what()));
  }
  return absl::UnimplementedError(absl::StrCat("'", path.string(), "' needs a newer Salvo"));
}

std::string LoopPage(const std::vector<Generation>& generations) {
  History history;
  html::Rows table{{"Generation", "Match score", "Elo against the best before", "Best since"}};
  for (const Generation& generation : generations) {
    history.push_back(generation.measurement);
    std::map<std::string, double> values = generation.measurement.values;
    if (generation.measurement.step == 0) continue;
    table.push_back({absl::StrCat(generation.measurement.step),
                     absl::StrFormat("%.1f%%", 100 * values["match/score"]),
                     absl::StrFormat("%+.0f ± %.0f", values["match/elo"], values["match/error"]),
                     absl::StrCat(generation.best)});
  }
  const auto chart = [&](const char* title,
                         std::vector<std::pair<std::string, std::string>> names) {
    std::vector<html::Series> series(names.size());
    for (size_t i = 0; i < names.size(); ++i)
      series[i] = SeriesOf(history, names[i].first, names[i].second);
    return html::LineChart(title, "generation", series);
  };
  const auto loss = [&](const char* title, const std::string& name) {
    return chart(title, {{"training/" + name, "training"}, {"validation/" + name, "validation"}});
  };
  return html::Page(
      "Salvo learning loop",
      absl::StrCat("<p>Elo is the sum of the matches that were won, which overstates it.</p><div "
                   "class=charts>",
                   chart("Elo of the best network", {{"elo", ""}}),
                   loss("Policy loss", "policy_loss"), loss("Value loss", "value_loss"),
                   chart("Self-play, positions a second", {{"selfplay/positions_per_second", ""}}),
                   chart("Training, positions a second", {{"run/positions_per_second", ""}}),
                   chart("Drawn games, %", {{"selfplay/draws", ""}}), "</div>",
                   html::Table(table)));
}

}  // namespace salvo
