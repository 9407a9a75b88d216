#pragma once

#include <gtest/gtest.h>

#include "cuda_host/machine.h"

namespace salvo {

// Gives each test a new machine with one healthy GPU.
class EmulatedGpu : public testing::Test {
 protected:
  EmulatedGpu() { machine = {}; }
  ~EmulatedGpu() override { machine = {}; }

  cuda_host::Machine& machine = cuda_host::machine();
};

}  // namespace salvo
