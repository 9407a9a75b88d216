#include "diagnostics/self_test_report.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "neural/models/network_shape.h"
#include "system/child_process.h"
#include "system/files.h"
#include "system/machine.h"

namespace salvo {
namespace {

class Reporter {
 public:
  Reporter(const ReportOptions& report, const SelfTestOptions& options, const Notifier& print)
      : report_(report), options_(options), print_(print) {}

  // What matters most comes first, in case time runs out.
  absl::Status Run() {
    ASSIGN_OR_RETURN(rows_, SelfTestRows(options_));
    RETURN_IF_ERROR(file_.Open(report_.path));
    Add(absl::StrCat("Salvo " SALVO_VERSION " on ", ProcessorName(), ", ", AvailableCores(),
                     " cores"));
    const auto is_main = [](const SelfTestRow& row) {
      return row.kind->gpu_api && row.task != SelfTestRow::kTraining && row.mode.timed;
    };
    RunRows("Checks, with their largest errors", "none", is_main);
    for (const std::string& shape : report_.shapes) {
      const auto unsuited =
          ParseShape(shape)->encoders > 0 ? BackendModes::kTowers : BackendModes::kTransformers;
      RunRows("Evaluations a second (batch) for " + shape + ", and time by kernel", shape,
              [&](const SelfTestRow& row) {
                return is_main(row) && row.task == SelfTestRow::kInference &&
                       row.mode.subject != unsuited;
              });
    }
    RunRows("Further checks", "none", [&](const SelfTestRow& row) { return !is_main(row); });
    Add(absl::StrCat("\n", failures_, " failed, and ", left_out_,
                     " were left out for lack of time"));
    RETURN_IF_ERROR(file_.Commit());
    return failures_ == 0 ? absl::OkStatus()
                          : absl::InternalError(absl::StrCat(failures_, " checks failed"));
  }

 private:
  using Clock = std::chrono::steady_clock;

  // The file keeps its first failure for Commit.
  void Add(const std::string& line) {
    print_(line);
    file_.Write(line + "\n").IgnoreError();
  }

  // The primitives, and then the best backend first.
  void RunRows(const std::string& title, const std::string& shape, const auto& wanted) {
    Add("\n" + title);
    std::vector<int> order;
    for (int i = 0; i < std::ssize(rows_); ++i) {
      if (wanted(rows_[i])) order.push_back(i);
    }
    const auto rank = [&](int i) {
      const auto kinds = BackendKinds();
      return std::pair(rows_[i].task != SelfTestRow::kPrimitives,
                       std::ranges::find(kinds, rows_[i].kind));
    };
    std::ranges::stable_sort(order, {}, rank);
    for (const int index : order) {
      // The speed of a mode that is absent or wrong tells nothing.
      if (shape != "none" && !passed_.contains(index)) continue;
      const absl::Status status = RunChild(index, shape);
      if (status.ok()) continue;
      const bool late = Clock::now() >= end_;
      ++(late ? left_out_ : failures_);
      Add(rows_[index].Line(
          late ? "not run" : "FAILED",
          late ? "time ran out" : absl::StrCat("its process: ", status.message())));
    }
  }

  // A child ends what it has to say with an empty line.
  absl::Status RunChild(int index, const std::string& shape) {
    const Clock::time_point end = std::min(end_, Clock::now() + report_.limit_for_one);
    if (Clock::now() >= end) return absl::DeadlineExceededError("");
    std::vector<std::string> command{report_.program, "selftest", absl::StrCat("--row=", index),
                                     "--shape=" + shape,
                                     "--backend-opts=" + options_.backend_options};
    if (options_.quick) command.emplace_back("--quick");
    if (shape != "none") command.emplace_back("--profile");
    ASSIGN_OR_RETURN(const std::unique_ptr<ChildProcess> child, ChildProcess::Start(command));
    for (;;) {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(std::max(end - Clock::now(), {}));
      ASSIGN_OR_RETURN(const std::string line, child->ReadLine(left));
      if (line.empty()) return absl::OkStatus();
      if (absl::StartsWith(line, rows_[index].Line("FAILED", ""))) ++failures_;
      if (absl::StartsWith(line, rows_[index].Line("ok", ""))) passed_.insert(index);
      Add(line);
    }
  }

  const ReportOptions& report_;
  const SelfTestOptions& options_;
  const Notifier& print_;
  const Clock::time_point end_ = Clock::now() + report_.limit;
  std::vector<SelfTestRow> rows_;
  std::set<int> passed_;
  OutputFile file_;
  int failures_ = 0;
  int left_out_ = 0;
};

}  // namespace

absl::Status WriteSelfTestReport(const ReportOptions& report, const SelfTestOptions& options,
                                 const Notifier& print) {
  for (const std::string& shape : report.shapes) RETURN_IF_ERROR(ParseShape(shape).status());
  return Reporter(report, options, print).Run();
}

}  // namespace salvo
