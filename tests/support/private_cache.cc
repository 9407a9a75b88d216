// Gives each run of the tests an empty cache folder, in place of the user's.
#include <gtest/gtest.h>

#include "support/scratch_folder.h"

namespace salvo {
namespace {

class PrivateCache : public testing::Environment {
  void SetUp() override { setenv("XDG_CACHE_HOME", folder_.path().c_str(), 1); }

  ScratchFolder folder_;
};

[[maybe_unused]] const testing::Environment* const kPrivateCache =
    testing::AddGlobalTestEnvironment(new PrivateCache);

}  // namespace
}  // namespace salvo
