#include "graph/builder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace graph {

Scope Scope::operator/(const std::string& name) const {
  return {builder, path.empty() ? name : path + "/" + name};
}

bool Scope::Has(bool if_new) const {
  if (builder->seed_) return if_new;
  const auto next = builder->stored_.lower_bound(path + "/");
  return builder->stored_.contains(path) ||
         (next != builder->stored_.end() && next->first.starts_with(path + "/"));
}

int Scope::Count(int if_new) const {
  int count = builder->seed_ ? if_new : 0;
  for (const auto& [name, values] : builder->stored_) {
    if (!name.starts_with(path + "/")) continue;
    count = std::max(count, std::stoi(name.substr(path.size() + 1)) + 1);
  }
  return count;
}

Builder::Builder(Shape input, Parameters stored) {
  for (auto& [name, values] : stored) stored_[name] = Share(std::move(values));
  Append(op::Input{}, {}, input);
}

Builder::Builder(Shape input, Seed seed) : seed_(seed), random_(seed.number) {
  Append(op::Input{}, {}, input);
}

size_t Builder::StoredSize(const Scope& name) const {
  return stored_.contains(name.path) ? stored_.at(name.path)->size() : 0;
}

Tensor Builder::Append(Operation operation, const std::vector<Tensor>& inputs, Shape shape) {
  Node node{std::move(operation), {}, shape};
  for (const Tensor& input : inputs) {
    SALVO_ASSERT(input.builder == this);
    node.inputs.push_back(input.id);
  }
  return {this, graph_.Append(std::move(node)), shape};
}

Tensor Builder::Declare(const Scope& name, Dimensions dimensions, Role role,
                        const Initial& initial) {
  const auto known = declared_.find(name.path);
  Values values;
  if (known != declared_.end()) {
    values = graph_.At<op::Parameter>(known->second.id)->values;
  } else if (role == Role::kFrozen) {
    values = Share(std::vector(dimensions.size(), initial.start));
  } else if (seed_) {
    values = Share(Draw(dimensions, initial));
  } else {
    values = StoredSize(name) > 0 ? stored_.at(name.path) : Share({});
  }
  Require(values->size() == dimensions.size(),
          absl::StrCat("tensor ", name.path, " has ", values->size(), " values for ",
                       dimensions.size(), " channels"));
  if (known != declared_.end()) return known->second;
  return declared_[name.path] = AppendParameter({name.path, dimensions, role, values});
}

Tensor Builder::Constant(Dimensions dimensions, std::vector<float> values) {
  SALVO_ASSERT(values.size() == dimensions.size());
  return AppendParameter({"", dimensions, Role::kConstant, Share(std::move(values))});
}

void Builder::Require(bool condition, const std::string& fault) {
  if (!condition) status_.Update(absl::DataLossError(fault));
}

absl::StatusOr<Graph> Builder::Finish(Outputs outputs) && {
  if (!status_.ok()) return status_;
  SALVO_ASSERT(outputs.policy.size() <= Outputs::kMaxPolicyTerms);
  for (const Lookup& term : outputs.policy) {
    SALVO_ASSERT(std::ranges::max(term.places) < graph_.shape(term.tensor).size());
  }
  graph_.outputs = std::move(outputs);
  graph_.RemoveUnused();
  return std::move(graph_);
}

Tensor Builder::AppendParameter(op::Parameter parameter) {
  const auto [outputs, inputs, taps] = parameter.dimensions;
  return Append(std::move(parameter), {}, {outputs * taps, inputs});
}

// The standard fixes the generator's numbers, but not what a distribution makes of them.
std::vector<float> Builder::Draw(Dimensions dimensions, const Initial& initial) {
  const float low = initial.centre - initial.spread;
  const float high = initial.centre + initial.spread;
  std::vector<float> values(dimensions.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const float fraction = std::min(static_cast<float>(random_()) * 0x1p-32f, 1 - 0x1p-24f);
    float noise = fraction * (high - low) + low;
    const size_t input = i / dimensions.taps % dimensions.inputs;
    if (input < initial.input_scales.size()) noise *= initial.input_scales[input];
    values[i] = seed_->noise_only ? noise : initial.start + initial.share_of_noise * noise;
  }
  return values;
}

}  // namespace graph
