// salvo selftest
#include "base/status_macros.h"
#include "cli/subcommands.h"
#include "diagnostics/self_test_report.h"
#include "system/files.h"
#include "system/machine.h"

namespace salvo {

absl::Status RunSelfTest(const Invocation& invocation) {
  SelfTestOptions settings;
  ReportOptions report{.program = (ExecutableDirectory() / "salvo").string(), .path = ""};
  OptionSet options;
  options.Add({"shape", ""}, settings.shape,
              "Blocks and channels of the network that is timed, t10x256 or bt4 for a transformer, "
              "or none.");
  options.Add({"backend-opts", "", 'o'}, settings.backend_options,
              "More options for every mode, such as gpu=1.");
  options.Add({"quick", ""}, settings.quick, "Leaves out the widest of the checked networks.");
  options.Add({"report", ""}, report.path,
              "Writes all that is worth knowing about a card to this file, within eight minutes: "
              "every check, each in a process of its own, and speeds and times by kernel for bt4 "
              "and 20x256, or for another --shape.");
  options.Add({"row", ""}, settings.row, -1, 1000,
              "Runs only this row of the table, counted from 0.");
  options.Add({"profile", ""}, settings.profiles,
              "Instead of checking that row, times it by batch size and by kernel.");
  if (const auto exit = invocation.Parse(options)) return *exit;
  if (report.path.empty()) return TestBackends(settings, PrintResult);
  if (settings.row >= 0 || settings.profiles)
    return absl::InvalidArgumentError(
        "--report runs every row, so it takes neither --row nor --profile");
  RETURN_IF_ERROR(CheckOutputs({report.path}, {}));
  if (settings.shape != SelfTestOptions().shape) report.shapes = {settings.shape};
  std::erase(report.shapes, "none");
  return WriteSelfTestReport(report, settings, PrintResult);
}

}  // namespace salvo
