#include "lczero/weights_schema.h"

namespace lczero {
namespace {

constexpr Field Count(uint32_t number, const char* name) { return {number, name, {}, false, true}; }

constexpr Field kConv[] = {{1, "weights"},   {2, "biases"}, {3, "means"},
                           {4, "variances"}, {5, "gammas"}, {6, "betas"}};

constexpr Field kSqueezeExcite[] = {
    {1, "squeeze/weights"}, {2, "squeeze/biases"}, {3, "excite/weights"}, {4, "excite/biases"}};

constexpr Field kResidual[] = {{1, "conv1", kConv}, {2, "conv2", kConv}, {3, "se", kSqueezeExcite}};

constexpr Field kSmolgen[] = {{1, "compress/weights"}, {2, "dense1/weights"}, {3, "dense1/biases"},
                              {4, "norm1/gammas"},     {5, "norm1/betas"},    {6, "dense2/weights"},
                              {7, "dense2/biases"},    {8, "norm2/gammas"},   {9, "norm2/betas"}};

constexpr Field kAttention[] = {{1, "q/weights"},   {2, "q/biases"},    {3, "k/weights"},
                                {4, "k/biases"},    {5, "v/weights"},   {6, "v/biases"},
                                {7, "out/weights"}, {8, "out/biases"},  {9, "smolgen", kSmolgen},
                                {10, "relative/q"}, {11, "relative/k"}, {12, "relative/v"}};

constexpr Field kFeedForward[] = {
    {1, "dense1/weights"}, {2, "dense1/biases"}, {3, "dense2/weights"}, {4, "dense2/biases"}};

constexpr Field kEncoder[] = {{1, "attention", kAttention}, {2, "norm1/gammas"},
                              {3, "norm1/betas"},           {4, "ffn", kFeedForward},
                              {5, "norm2/gammas"},          {6, "norm2/betas"}};

constexpr Field kPolicyHead[] = {{1, "emb/weights"},       {2, "emb/biases"},
                                 {3, "q/weights"},         {4, "q/biases"},
                                 {5, "k/weights"},         {6, "k/biases"},
                                 {7, "promotion/weights"}, {8, "encoder", kEncoder, true},
                                 Count(9, "heads"),        {10, "conv1", kConv},
                                 {11, "conv", kConv}};
constexpr Field kPolicyHeads[] = {{1, "emb/weights"},          {2, "emb/biases"},
                                  {3, "vanilla", kPolicyHead}, {4, "optimistic", kPolicyHead},
                                  {5, "soft", kPolicyHead},    {6, "opponent", kPolicyHead}};

constexpr Field kValueHead[] = {{1, "emb/weights"}, {2, "emb/biases"},  {3, "fc1/weights"},
                                {4, "fc1/biases"},  {5, "fc2/weights"}, {6, "fc2/biases"},
                                {11, "conv", kConv}};
constexpr Field kValueHeads[] = {
    {1, "winner", kValueHead}, {2, "q", kValueHead}, {3, "st", kValueHead}};

constexpr Field kWeights[] = {
    {1, "input", kConv},
    {2, "residual", kResidual, true},
    {3, "policy/conv", kConv},
    {4, "policy/emb/weights"},
    {5, "policy/emb/biases"},
    {6, "value/conv", kConv},
    {7, "value/fc1/weights"},
    {8, "value/fc1/biases"},
    {9, "value/fc2/weights"},
    {10, "value/fc2/biases"},
    {11, "policy/conv1", kConv},
    {12, "moves_left/conv", kConv},
    {13, "moves_left/fc1/weights"},
    {14, "moves_left/fc1/biases"},
    {15, "moves_left/fc2/weights"},
    {16, "moves_left/fc2/biases"},
    {17, "policy/q/weights"},
    {18, "policy/q/biases"},
    {19, "policy/k/weights"},
    {20, "policy/k/biases"},
    {21, "policy/encoder", kEncoder, true},
    {22, "policy/promotion/weights"},
    Count(24, "policy/heads"),
    {25, "embedding/dense/weights"},
    {26, "embedding/dense/biases"},
    {27, "encoder", kEncoder, true},
    Count(28, "heads"),
    {29, "value/emb/weights"},
    {30, "value/emb/biases"},
    {31, "moves_left/emb/weights"},
    {32, "moves_left/emb/biases"},
    {33, "embedding/gates/scales"},
    {34, "embedding/gates/shifts"},
    {35, "smolgen/weights"},
    {37, "embedding/position/weights"},
    {38, "embedding/position/biases"},
    {39, "embedding/norm1/gammas"},
    {40, "embedding/norm1/betas"},
    {41, "embedding/ffn", kFeedForward},
    {42, "embedding/norm2/gammas"},
    {43, "embedding/norm2/betas"},
    {44, "value_heads", kValueHeads},
    {45, "policy_heads", kPolicyHeads},
};

}  // namespace

std::span<const Field> WeightsSchema() { return kWeights; }

}  // namespace lczero
