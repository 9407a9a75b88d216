// Compiles a network in the precision that was asked for, or chooses one for `precision=auto`.
#pragma once

#include "backends/cpu/program.h"

namespace salvo::cpu {

struct ProgramInPrecision {
  Program program;
  Precision precision;  // Of the layers that are not in int8.
  std::string description;
};

// Without a precision, it takes the fastest whose answers for some sample positions are close to
// fp32's. Nothing is timed, so one network and instruction set always get the same. A program in
// fp32 is left with its untransformed filters only.
absl::StatusOr<ProgramInPrecision> CompileInPrecision(Network network, const Kernels& kernels,
                                                      std::optional<Precision> precision);

}  // namespace salvo::cpu
