// Compiles a network in the precision that was asked for, or chooses one for `precision=auto`.
#pragma once

#include "backends/cpu/program.h"

namespace salvo::cpu {

struct ProgramInPrecision {
  Program program;
  Precision precision;  // int8 if any layer is.
  std::string description;
};

// Without a precision, it takes the fastest whose answers for some sample positions are close to
// fp32's. Nothing is timed, so one network and instruction set always get the same. A program in
// fp32 still needs DeriveWeights; if fp32 was asked for, it can run from its filters without.
absl::StatusOr<ProgramInPrecision> CompileInPrecision(Network network, const Kernels& kernels,
                                                      std::optional<Precision> asked);

}  // namespace salvo::cpu
