// The constants of Winograd's F(4, 3), for every backend that uses it.
#pragma once

// The points are 0, a, -a, b, -b and infinity. With a * b = 1 the transforms cost
// what the textbook's 1 and 2 do, and round less.
namespace salvo::winograd {

inline constexpr float kA2 = 0.5f;  // The squares of a and b.
inline constexpr float kB2 = 2;
inline constexpr float kA = 0.707106781f;
inline constexpr float kB = 2 * kA;

// One over the product of a point's distances to the others. Either the filter's transform or the
// output's must apply them.
inline constexpr float kScaleA = 1 / (2 * kA2 * (kA2 - kB2));
inline constexpr float kScaleB = 1 / (2 * kB2 * (kB2 - kA2));

}  // namespace salvo::winograd
