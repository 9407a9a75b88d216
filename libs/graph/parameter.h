// A network's numbers: their shapes, their layout, and what training does with them.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/row.h"

namespace graph {

// Parameters by name, as a file holds them.
using Parameters = std::map<std::string, std::vector<float>>;

// A parameter is stored as [output][input][tap]. One with a number for each channel is
// {1, channels}, and one with a number for each channel of each row is {1, channels, rows}.
struct Dimensions {
  size_t size() const { return size_t{1} * outputs * inputs * taps; }

  int outputs = 1;
  int inputs = 1;
  int taps = 1;
};

enum class Role {
  kWeights,    // Learnt, with weight decay.
  kOffsets,    // Learnt without it: biases, and the scales and shifts of norms.
  kStatistic,  // A running average over the batches.
  kFrozen,     // Keeps a neutral value, and is left out of the file.
  kConstant,   // Belongs to the architecture.
};

// Copies of a graph share their numbers. Whoever changes them goes through Writable.
using Values = std::shared_ptr<std::vector<float>>;

inline Values Share(std::vector<float> values) {
  return std::make_shared<std::vector<float>>(std::move(values));
}

// Makes a copy first, if anything else has them too.
inline std::vector<float>& Writable(Values& values) {
  if (values.use_count() > 1) values = Share(*values);
  return *values;
}

// From the stored order to that of tensors, [output][tap][input]. With `padded_inputs`, zeros
// follow each run of inputs up to that length.
std::vector<float> ChannelsLast(std::span<const float> values, Dimensions dimensions,
                                int padded_inputs = 0);

namespace op {

// A tensor that is the same for every position: [output and tap][input].
struct Parameter {
  bool is_learnt() const { return role != Role::kFrozen && role != Role::kConstant; }

  std::string name;
  Dimensions dimensions;
  Role role;
  Values values;
};

}  // namespace op
}  // namespace graph
