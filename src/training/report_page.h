// A training run's report.html.
#pragma once

#include "html/page.h"
#include "training/measurement.h"

namespace salvo {

// The values of one name, by step.
html::Series SeriesOf(const History& history, const std::string& name, std::string label);

// A page that needs no other file.
std::string TrainingPage(const History& history, const html::Rows& facts);

}  // namespace salvo
