// Temperature: varied play, by drawing the move at random among the good ones.
#pragma once

#include <random>
#include <span>

#include "search/options/search_options.h"

namespace salvo {

float TemperatureAt(const TemperatureOptions& options, int fullmove_number);

struct MoveToDraw {
  float visits;
  float q;
  float prior;
};

// The index of one of the moves, which come best first: in proportion to visits ^ (1 /
// temperature), or to the priors if none has a visit.
int DrawMove(std::span<const MoveToDraw> moves, const TemperatureOptions& options,
             float temperature, std::mt19937& random);

}  // namespace salvo
