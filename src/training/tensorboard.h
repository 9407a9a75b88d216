// A run's history in TensorBoard's file format.
#pragma once

#include <span>
#include <string>

#include "training/measurement.h"

namespace salvo {

// The bytes of a TensorBoard event file.
std::string ToEventFile(std::span<const Measurement> measurements);

}  // namespace salvo
