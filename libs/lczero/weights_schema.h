// Which field of an lc0 file holds which tensor. It says nothing of their sizes or uses.
#pragma once

#include <cstdint>
#include <span>

#include "lczero/network_file.h"

namespace lczero {

// The fields of the file's outermost message, and the value of the first.
enum NetField {
  kMagicField = 1,
  kLicenseField,
  kVersionField,
  kFormatField,
  kWeightsField = 10,
  kOnnxField
};
inline constexpr uint32_t kMagic = 0x1c0;

// The fields of a wrapped model that hold text or bytes. Field 2 is its data type.
inline constexpr std::pair<uint32_t, std::string OnnxModel::*> kOnnxFields[] = {
    {1, &OnnxModel::bytes}, {3, &OnnxModel::input},  {4, &OnnxModel::value},
    {5, &OnnxModel::wdl},   {6, &OnnxModel::policy}, {7, &OnnxModel::moves_left}};
inline constexpr uint32_t kOnnxTypeField = 2;

// One field of the file's Weights message, or of a message within it.
struct Field {
  uint32_t number;
  const char* name;
  std::span<const Field> members = {};  // Empty for a tensor.
  bool repeated = false;
  bool is_count = false;  // An integer instead of a tensor.
};

// The fields that Salvo reads. A tensor is named by the names on the way to it, joined by '/'.
std::span<const Field> WeightsSchema();

}  // namespace lczero
