// lc0's words for the numbers in a network's header, which scripts and its flags use.
#pragma once

#include <map>
#include <string>

#include "lczero/network_file.h"

namespace lczero {

template <typename Number>
using Names = std::map<Number, std::string>;

inline const Names<int> kInputNames{{1, "INPUT_CLASSICAL_112_PLANE"},
                                    {2, "INPUT_112_WITH_CASTLING_PLANE"},
                                    {3, "INPUT_112_WITH_CANONICALIZATION"},
                                    {4, "INPUT_112_WITH_CANONICALIZATION_HECTOPLIES"},
                                    {5, "INPUT_112_WITH_CANONICALIZATION_V2"},
                                    {132, "INPUT_112_WITH_CANONICALIZATION_HECTOPLIES_ARMAGEDDON"},
                                    {133, "INPUT_112_WITH_CANONICALIZATION_V2_ARMAGEDDON"}};
inline const Names<Structure> kStructureNames{
    {Structure::kTower, "NETWORK_CLASSICAL_WITH_HEADFORMAT"},
    {Structure::kSeTower, "NETWORK_SE_WITH_HEADFORMAT"},
    {Structure::kOnnx, "NETWORK_ONNX"},
    {Structure::kTransformer, "NETWORK_ATTENTIONBODY_WITH_HEADFORMAT"},
    {Structure::kMultiHead, "NETWORK_ATTENTIONBODY_WITH_MULTIHEADFORMAT"}};
inline const Names<PolicyHead> kPolicyNames{{PolicyHead::kClassical, "POLICY_CLASSICAL"},
                                            {PolicyHead::kConvolution, "POLICY_CONVOLUTION"},
                                            {PolicyHead::kAttention, "POLICY_ATTENTION"}};
inline const Names<ValueHead> kValueNames{{ValueHead::kScalar, "VALUE_CLASSICAL"},
                                          {ValueHead::kWdl, "VALUE_WDL"}};
inline const Names<MovesLeftHead> kMovesLeftNames{{MovesLeftHead::kNone, "MOVES_LEFT_NONE"},
                                                  {MovesLeftHead::kPresent, "MOVES_LEFT_V1"}};

template <typename Number>
std::string NameOf(Number number, const Names<Number>& names) {
  return names.contains(number) ? names.at(number) : "UNKNOWN";
}

}  // namespace lczero
