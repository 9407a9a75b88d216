#include "training/report_page.h"

namespace salvo {

html::Series SeriesOf(const History& history, const std::string& name, std::string label) {
  html::Series series{std::move(label), {}};
  for (const Measurement& measurement : history) {
    const auto value = measurement.values.find(name);
    if (value != measurement.values.end())
      series.points.emplace_back(measurement.step, value->second);
  }
  return series;
}

std::string TrainingPage(const History& history, const html::Rows& facts) {
  using Chart = std::pair<std::string, const char*>;
  std::string charts;
  for (const auto& [name, title] : {Chart{"policy_loss", "Policy loss"},
                                    {"value_loss", "Value loss"},
                                    {"moves_left_loss", "Moves-left loss"},
                                    {"policy_accuracy", "Policy accuracy, %"},
                                    {"value_accuracy", "Value accuracy, %"}}) {
    charts += html::LineChart(title, "step",
                              {SeriesOf(history, "training/" + name, "training"),
                               SeriesOf(history, "validation/" + name, "validation")});
  }
  for (const auto& [name, title] : {Chart{"learning_rate", "Learning rate"},
                                    {"gradient_norm", "Gradient norm"},
                                    {"loss_scale", "Loss scale"},
                                    {"positions_per_second", "Positions a second"},
                                    {"waiting_for_data", "Time spent waiting for data, %"}}) {
    charts += html::LineChart(title, "step", {SeriesOf(history, "run/" + name, "")});
  }
  return html::Page("Salvo training",
                    html::Facts(facts) + "<div class=charts>" + charts + "</div>");
}

}  // namespace salvo
