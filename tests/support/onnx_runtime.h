#pragma once

#include <gtest/gtest.h>

#include "system/files.h"

#define SKIP_WITHOUT_ONNX_RUNTIME()                          \
  if (salvo::EnvironmentOr("SALVO_ONNXRUNTIME", "").empty()) \
  GTEST_SKIP() << "needs ONNX Runtime's library in SALVO_ONNXRUNTIME"
