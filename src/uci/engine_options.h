#pragma once

#include <string>
#include <vector>

#include "options/option_set.h"
#include "search/engine.h"

namespace salvo {

void DeclareBackendOptions(OptionSet& options, BackendRequest& backend,
                           std::vector<std::string> backend_names);

// With the backend's.
void DeclareEngineOptions(OptionSet& options, EngineOptions& engine,
                          std::vector<std::string> backend_names);

}  // namespace salvo
