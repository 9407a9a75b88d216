#pragma once

namespace salvo {

enum class Activation { kNone, kRelu, kMish, kTanh, kSigmoid, kSelu, kSwish, kSquaredRelu };

// selu(x) = kSeluScale * (x > 0 ? x : kSeluAlpha * (e^x - 1))
inline constexpr float kSeluScale = 1.05070098f;
inline constexpr float kSeluAlpha = 1.67326324f;

}  // namespace salvo
