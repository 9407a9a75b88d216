// Chooses the precision for `precision=auto`.
#pragma once

#include "backends/cpu/program.h"

namespace salvo::cpu {

// Gives a newly compiled program the fastest precision whose answers for some sample positions are
// close to fp32's. Nothing is timed, so one network and instruction set always get the same.
absl::StatusOr<Precision> DeriveFastestAccurateWeights(Program& program,
                                                       const NetworkTraits& network,
                                                       const Pages& workspace);

}  // namespace salvo::cpu
