#pragma once

#include "search/search_options.h"
#include "uci/option_set.h"

namespace salvo {

// Those that decide how the search explores, judges, chooses and spends its time.
void DeclareSearchOptions(OptionSet& options, SearchOptions& search);

}  // namespace salvo
