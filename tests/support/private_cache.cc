// Gives each run of the tests an empty cache folder, in place of the user's.
#include <gtest/gtest.h>

#include "support/scratch_folder.h"
#include "system/files.h"

namespace salvo {
namespace {

class PrivateCache : public testing::Environment {
  void SetUp() override { SetEnvironment(assignment_.c_str()); }

  ScratchFolder folder_;
  std::string assignment_ = "XDG_CACHE_HOME=" + folder_.path();
};

[[maybe_unused]] const testing::Environment* const kPrivateCache =
    testing::AddGlobalTestEnvironment(new PrivateCache);

}  // namespace
}  // namespace salvo
