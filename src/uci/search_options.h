#pragma once

#include "options/option_set.h"
#include "search/search_options.h"

namespace salvo {

// Those that decide how the search explores, judges, chooses and spends its time.
void DeclareSearchOptions(OptionSet& options, SearchOptions& search);

}  // namespace salvo
