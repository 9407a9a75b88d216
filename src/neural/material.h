// An evaluation by material and piece squares, which lets Salvo play without a network.
#pragma once

#include "neural/query.h"

namespace salvo {

// The planes must be in the default InputFormat.
void EvaluateByMaterial(const Query& query, Answer& answer);

}  // namespace salvo
