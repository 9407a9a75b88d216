// The history of a run's losses and speeds.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace salvo {

// What was measured at one step, by names such as "validation/policy_loss".
struct Measurement {
  int64_t step = 0;
  double time = 0;  // In seconds since 1970.
  std::map<std::string, double> values;
};

using History = std::vector<Measurement>;

// Of a value that every measurement has.
inline double MeanOf(const History& history, const std::string& name) {
  double sum = 0;
  for (const Measurement& measurement : history) sum += measurement.values.at(name);
  return sum / static_cast<double>(history.size());
}

}  // namespace salvo
