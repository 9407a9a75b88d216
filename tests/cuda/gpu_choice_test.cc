#include <fstream>
#include <future>

#include "backends/registry.h"
#include "backends/wrappers/fallback_backend.h"
#include "cli/subcommands.h"
#include "cuda/emulated_gpu.h"
#include "diagnostics/self_test_report.h"
#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"
#include "support/answers.h"
#include "support/games.h"
#include "support/scratch_folder.h"
#include "support/status_matchers.h"
#include "uci/session.h"

namespace salvo {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class GpuChoice : public EmulatedGpu {
 protected:
  absl::StatusOr<std::unique_ptr<Backend>> Load(const std::string& name,
                                                const std::string& options = "") {
    notices.clear();
    return LoadBackend({network, name, "tune=false,max_batch=2," + options},
                       [this](const std::string& text) { notices += text + "\n"; });
  }

  // The backend's description, or why there is none.
  std::string Chosen(const std::string& name, const std::string& options = "") {
    const auto backend = Load(name, options);
    return backend.ok() ? (*backend)->traits().description : MessageOf(backend);
  }

  // What a subcommand prints, then its status.
  static std::string OutputOf(absl::Status (*command)(const Invocation&),
                              const std::vector<std::string>& flags) {
    testing::internal::CaptureStdout();
    const absl::Status status = command({"", flags});
    return testing::internal::GetCapturedStdout() + MessageOf(status);
  }

  ScratchFolder folder;
  std::string network = folder.Write("net.pb", lczero::SerializeExactly(GenerateNetworkFile()));
  std::string notices;
};

TEST_F(GpuChoice, FollowsLc0sNames) {
  for (const char* name : {"auto", "cuda-auto", "cuda-fp16", "onnx-trt"})
    EXPECT_THAT(Chosen(name), StartsWith("tensor-core (GPU 0")) << name;
  EXPECT_THAT(Chosen("cudnn-auto"), StartsWith("cudnn-fp16 "));
  EXPECT_THAT(Chosen("cuda"), StartsWith("cudnn "));
}

TEST_F(GpuChoice, SuitsTheCardAndSaysWhy) {
  machine.devices[0] = {.name = "GeForce RTX 2060", .capability = 75, .shared_bytes = 64 << 10};
  EXPECT_THAT(Chosen("auto"), StartsWith("tensor-core"));
  EXPECT_THAT(Chosen("auto", "winograd=on"),
              AllOf(StartsWith("tensor-core"), HasSubstr("Winograd")));

  machine.devices[0].name = "GeForce GTX 1660";
  EXPECT_THAT(Chosen("auto"), AllOf(StartsWith("cudnn-fp16"), HasSubstr("no tensor cores")));
  EXPECT_THAT(notices, HasSubstr("Not using tensor-core: GeForce GTX 1660 has no tensor cores"));
  EXPECT_THAT(Chosen("cudnn-fp16", "tensor_cores=on"), HasSubstr("GTX 1660 has no tensor cores"));

  machine.devices[0] = {.name = "GeForce RTX 2060", .capability = 75, .kernel_capability = 70};
  EXPECT_THAT(Chosen("auto"), StartsWith("cudnn-fp16"));
  EXPECT_THAT(notices, HasSubstr("built for older cards than GeForce RTX 2060"));

  machine.devices[0] = {.name = "GeForce GTX 1080", .capability = 61};
  EXPECT_THAT(Chosen("auto"), StartsWith("cudnn "));
  machine.cudnn_version = 91100;
  EXPECT_THAT(Chosen("cudnn"), HasSubstr("GTX 1080 needs cuDNN 9.10 or earlier"));
  machine.cudnns_cuda_version = 11080;
  EXPECT_THAT(Chosen("cudnn"), HasSubstr("this cuDNN is for CUDA 11"));
  machine.has_cudnn = false;
  EXPECT_THAT(Chosen("auto"), StartsWith("cpu"));
  EXPECT_THAT(notices, HasSubstr("libcudnn"));
}

TEST_F(GpuChoice, TimesBothLayoutsWithoutTensorCoresAndRemembersTheTimes) {
  machine.devices[0] = {.name = "GeForce GTX 1650", .capability = 75};
  std::string slow;
  std::set<std::string> seen;
  machine.seconds_for = [&](const std::string& name) {
    if (name.starts_with("cuDNN")) seen.insert(name);
    return name == slow ? 1.0 : 0.001;
  };
  const auto layouts_in_play = [&](const std::string& options) {
    const std::unique_ptr<Backend> backend = Load("cudnn-fp16", "tune=true," + options).value();
    seen.clear();
    AnswersOf(*backend, std::vector{RandomGame(1, 9)});
    return seen;
  };
  slow = "cuDNN NHWC";
  EXPECT_THAT(layouts_in_play("retune=true"), testing::ElementsAre("cuDNN NCHW"));
  slow = "cuDNN NCHW";
  EXPECT_THAT(layouts_in_play(""), testing::ElementsAre("cuDNN NCHW"));
  EXPECT_THAT(layouts_in_play("retune=true"), testing::ElementsAre("cuDNN NHWC"));
}

TEST_F(GpuChoice, WithoutAGpuOnlyAnOpenChoiceTakesTheCpu) {
  EXPECT_THAT(Chosen("auto", "gpu=9"), HasSubstr("there is no GPU 9"));
  machine.devices.clear();
  EXPECT_THAT(Chosen("cuda-auto"), StartsWith("cpu"));
  EXPECT_THAT(Chosen("cudnn-fp16"), "cannot use cudnn-fp16: there is no NVIDIA GPU");
  machine.has_driver = false;
  EXPECT_THAT(Chosen("auto"), StartsWith("cpu"));
  EXPECT_THAT(notices, StartsWith("Not using a GPU: there is no NVIDIA driver"));
}

TEST_F(GpuChoice, ShrinksTheBatchToFitTheCard) {
  machine.devices[0] = {.capability = 86, .memory_bytes = 10 << 20};
  EXPECT_THAT(Chosen("cudnn", "max_batch=64,streams=1"), HasSubstr("batches up to 16"));
  machine.devices[0].memory_bytes = 1 << 20;
  EXPECT_THAT(Chosen("cudnn"), HasSubstr("out of memory"));
  EXPECT_THAT(Chosen("auto"), StartsWith("cpu"));
}

TEST_F(GpuChoice, NeverPlaysWithAWrongKernel) {
  machine.mma_error = 0.1f;
  EXPECT_THAT(Chosen("tensor-core"),
              HasSubstr("cannot use tensor-core: its results differ from the CPU's"));
  EXPECT_THAT(Chosen("auto"), StartsWith("cudnn-fp16"));
  EXPECT_THAT(notices, HasSubstr("Not using tensor-core: its results differ"));
}

TEST_F(GpuChoice, OnlyAnOpenChoiceOutlivesItsGpu) {
  const std::vector games{RandomGame(1, 9), RandomGame(2, 9)};
  const std::unique_ptr<Backend> named = Load("tensor-core").value();
  const std::unique_ptr<Backend> open = Load("auto").value();
  const std::unique_ptr<Batch> batch = named->NewBatch(1).value();
  const float q = AnswersOf(*open, games)[1].q;

  machine.mma_error = NAN;
  batch->Submit(1, {});
  EXPECT_FAILS(batch->Await(), "not finite");
  EXPECT_NEAR(AnswersOf(*open, games)[1].q, q, 0.01);
  EXPECT_THAT(notices,
              ContainsRegex("Giving up on tensor-core: .*not finite\nUsing backend cudnn-fp16"));

  machine.device_fault = "the card fell off the bus";
  batch->Submit(1, {});
  EXPECT_FAILS(batch->Await(), "fell off the bus");
  EXPECT_NEAR(AnswersOf(*open, games)[1].q, q, 0.01);
  EXPECT_THAT(notices, HasSubstr("Using backend cpu"));
  EXPECT_THAT(open->traits().description, StartsWith("cpu"));
}

TEST_F(GpuChoice, ABatchCanBeStoppedWhileTheNextBackendLoads) {
  std::promise<void> may_load;
  const std::unique_ptr<Backend> backend =
      WithFallback(Load("tensor-core").value(), [&](const absl::Status& /*failure*/) {
        may_load.get_future().wait();
        return Load("cpu");
      });
  machine.mma_error = NAN;
  std::stop_source stop;
  stop.request_stop();
  std::vector<std::unique_ptr<Batch>> batches;
  // The second is made while there is no backend.
  for (int i = 0; i < 2; ++i) {
    Batch& batch = *batches.emplace_back(backend->NewBatch(1).value());
    batch.Submit(1, stop.get_token());
    EXPECT_TRUE(absl::IsCancelled(batch.Await()));
  }
  may_load.set_value();
  for (const std::unique_ptr<Batch>& batch : batches) {
    batch->Submit(1, {});
    ASSERT_OK(batch->Await());
  }
}

TEST_F(GpuChoice, SpreadsOverSeveralGpusInEverySpelling) {
  machine.devices.push_back({.name = "Second"});
  const std::vector games(9, RandomGame(1, 9));
  const float q = AnswersOf(*Load("cpu").value(), games)[0].q;
  const std::pair<const char*, const char*> spellings[] = {
      {"cudnn", "gpus=0,1,streams=1"},
      {"multiplexing", "(backend=cuda,gpu=0),(backend=cuda,gpu=1)"},
      {"demux", "backend=cudnn,a(gpu=0),b(gpu=1)"},
      {"roundrobin", "cudnn(gpu=0),cudnn(gpu=1)"}};
  for (const auto& [name, options] : spellings) {
    const std::unique_ptr<Backend> backend = Load(name, options).value();
    EXPECT_THAT(backend->traits().description,
                ContainsRegex("^cudnn .GPU 0.* \\+ cudnn .GPU 1: Second"));
    for (const Answer& answer : AnswersOf(*backend, games)) EXPECT_NEAR(answer.q, q, 1e-4);
  }
}

TEST_F(GpuChoice, SearchesFromSeveralThreads) {
  std::istringstream in("go nodes 150\nwait\n");
  std::ostringstream out;
  Session session(out, LoadBackend, BackendNames());
  ASSERT_OK(session.options().ParseFlags(std::vector<std::string>{
      "--weights=" + network, "--minibatch-size=512", "-t", "3", "--backend=cudnn-fp16",
      "--nncache=2000000", "--backend-opts=max_batch=4"}));
  session.Run(in);
  EXPECT_THAT(out.str(), AllOf(HasSubstr("backend cudnn-fp16"), HasSubstr(" nodes 150 "),
                               Not(HasSubstr("ERROR"))));
}

TEST_F(GpuChoice, BackendBenchTracesThePhases) {
  const std::string phase = ", +[0-9.]*[1-9][0-9.]*";
  EXPECT_THAT(
      OutputOf(RunBackendBench,
               {"--weights=" + network, "--backend=cudnn", "--backend-opts=tune=false,max_batch=20",
                "--trace", "--batches=2", "--start-batch-size=20", "--max-batch-size=20"}),
      ContainsRegex("download ms\n  20,.*" + phase + phase + phase + phase + "\nOK$"));
}

TEST_F(GpuChoice, SelfTestProfilesARowByKernel) {
  machine.seconds_for = [](const std::string& name) {
    return name.starts_with("Direct") ? 0.002 : 0;
  };
  const std::vector<SelfTestRow> rows = SelfTestRows({}).value();
  const auto row = std::ranges::find(rows, "accumulate=fp32,winograd=off",
                                     [](const SelfTestRow& row) { return row.mode.options; });
  const std::string output =
      OutputOf(RunSelfTest, {absl::StrCat("--row=", row - rows.begin()), "--profile",
                             "--shape=2x16", "--backend-opts=tune=false,max_batch=4"});
  // The input's convolution, two in each block, and the policy's first.
  EXPECT_THAT(output, ContainsRegex("ok +[0-9]+ .1.  [0-9]+ .4. .*\n +12.000 ms for a batch of "
                                    "4.*\n +12.000 ms +6 x Direct"));
}

// The children are a script here. The tests of the commands run the real ones.
TEST_F(GpuChoice, TheReportOutlivesChecksThatCrashOrHang) {
  const std::string program = folder.Write("child", R"(#!/bin/sh
case "$2 $3" in
  "--row=0 --shape=none") exit 1 ;;
  "--row=1 --shape=none") exec sleep 60 ;;
  *) printf 'did %s %s\n%-49s ok      \n\n' "$2" "$3" tensor-core ;;
esac
)");
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  ReportOptions report{.program = program,
                       .path = folder.Write("report", ""),
                       .limit_for_one = std::chrono::seconds(2)};
  const auto written = [&] {
    return (std::ostringstream() << std::ifstream(report.path).rdbuf()).str();
  };
  EXPECT_FAILS(WriteSelfTestReport(report, {}, IgnoreNotice), "2 checks failed");
  EXPECT_THAT(written(), AllOf(ContainsRegex("primitives +FAILED +its process: it has exited"),
                               HasSubstr("it does not answer"), HasSubstr("--shape=bt4"),
                               HasSubstr("--shape=20x256"), HasSubstr("did --row=2 ")));
  report.limit = {};
  ASSERT_OK(WriteSelfTestReport(report, {}, IgnoreNotice));
  EXPECT_THAT(written(),
              AllOf(ContainsRegex("primitives +not run time ran out"), Not(HasSubstr("did "))));
}

TEST_F(GpuChoice, SelfTestListsWhatItCannotRunAndFailsOnAMismatch) {
  machine.has_cudnn = false;
  machine.devices[0].shared_bytes = 56 << 10;
  machine.fp16_mma_error = 0.2f;
  const std::string output =
      OutputOf(RunSelfTest, {"--quick", "--shape=none", "--backend-opts=tune=false,max_batch=1"});
  EXPECT_THAT(output, ContainsRegex("cudnn +not run libcudnn"));
  EXPECT_THAT(output, ContainsRegex("accumulate=fp32,winograd=on +ok"));
  EXPECT_THAT(output, ContainsRegex("accumulate=fp16,winograd=on +FAILED"));
  EXPECT_THAT(output, testing::EndsWith("checks failed"));
}

}  // namespace
}  // namespace salvo
