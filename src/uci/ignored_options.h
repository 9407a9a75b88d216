#pragma once

#include "options/option_set.h"

namespace salvo {

// lc0's options for parts of its search that Salvo's does not have.
void DeclareIgnoredOptions(OptionSet& options);

}  // namespace salvo
