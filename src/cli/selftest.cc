// salvo selftest
#include "cli/subcommands.h"
#include "diagnostics/self_test.h"

namespace salvo {

absl::Status RunSelfTest(const Invocation& invocation) {
  SelfTestOptions settings;
  OptionSet options;
  options.Add(
      {"shape", ""}, settings.shape,
      "Blocks and channels of the network that is timed, t10x256 for a transformer, or none.");
  options.Add({"backend-opts", "", 'o'}, settings.backend_options,
              "More options for every mode, such as gpu=1.");
  options.Add({"quick", ""}, settings.quick, "Leaves out the widest of the checked networks.");
  if (const auto exit = invocation.Parse(options)) return *exit;
  return TestBackends(settings, PrintResult);
}

}  // namespace salvo
