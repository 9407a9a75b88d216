#include "absl/strings/str_replace.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/registry.h"
#include "chess/notation.h"
#include "support/answers.h"
#include "support/onnx_runtime.h"
#include "support/recorded_networks.h"
#include "support/recordings.h"
#include "support/scratch_folder.h"

namespace salvo {
namespace {

std::string NameOf(const std::string& file) { return file.substr(0, file.find('.')); }

// These were read from what lc0 0.33.0-dev (909a408) prints with `--backend=eigen
// --minibatch-size=1
// --verbose-move-stats --policy-softmax-temp=1` and `go nodes 1`, so they have its rounding.
TEST(GeneratedNetwork, GivesLc0sOutputs) {
  const ScratchFolder folder;
  for (const std::string name : {"tower", "transformer"}) {
    const std::string path = folder.Write(name, RecordedNetworkBytes(name));
    for (const char* kind : {"reference", "cpu"}) {
      const auto backend = LoadBackend({path, kind, "precision=fp32"}, IgnoreNotice).value();
      for (const Recording& recording :
           ReadRecordings(SALVO_TESTS "/backends/recordings/" + name + ".jsonl")) {
        SCOPED_TRACE(absl::StrCat(name, " on ", kind));
        const Answer answer = AnswersOf(*backend, {&recording.game, 1})[0];
        ExpectRecordedValues(answer, recording, /*tolerance=*/1e-3, /*draw_tolerance=*/5e-3);
        EXPECT_NEAR(answer.q, recording.fields["q"].get<float>(), 1e-4);
        EXPECT_NEAR(answer.m, recording.fields["m"].get<float>(), 0.06);
      }
    }
  }
}

class RecordedNetwork : public testing::TestWithParam<std::string> {
 protected:
  static void ExpectLc0Outputs(const std::string& backend_name, const std::string& options) {
    const std::string name = absl::StrReplaceAll(NameOf(GetParam()), {{"-wrapped", ""}});
    const bool is_model = GetParam().ends_with(".onnx") || name != NameOf(GetParam());
    const std::string folder = name == "hybrid" ? "extra/" : "";
    std::map<std::string, std::vector<Recording>> by_options{
        {options, ReadRecordings(folder + name + ".jsonl")}};
    if (const std::string heads = "extra/" + name + ".heads.jsonl";
        std::filesystem::exists(SharedData("golden") / heads)) {
      for (const Recording& recording : ReadRecordings(heads)) {
        by_options[absl::StrCat(options, ",policy_head=", recording.fields["policy_head"].dump(),
                                ",value_head=", recording.fields["value_head"].dump())]
            .push_back(recording);
      }
    }
    for (const auto& [all_options, recordings] : by_options) {
      SCOPED_TRACE(absl::StrCat(backend_name, " ", all_options));
      std::vector<chess::Game> games;
      for (const Recording& recording : recordings) games.push_back(recording.game);
      const std::string path = (SharedData(is_model         ? "onnx"
                                           : folder.empty() ? "nets"
                                                            : "golden/extra") /
                                GetParam())
                                   .string();
      const std::vector<Answer> answers = AnswersOf(
          *LoadBackend({path, backend_name, all_options}, [](const auto&) {}).value(), games);
      for (size_t i = 0; i < games.size(); ++i) ExpectMatch(answers[i], recordings[i]);
    }
  }

  static void ExpectMatch(const Answer& answer, const Recording& recording) {
    const nlohmann::json& lc0 = recording.fields;
    ExpectRecordedValues(answer, recording, 1e-4);
    EXPECT_NEAR(answer.m, lc0["m"].get<float>(), 1e-2) << lc0["name"];
    const chess::LegalMoves moves(recording.game.position());
    for (int i = 0; i < moves.size(); ++i) {
      const std::string move = chess::ToUci(moves[i], lc0["chess960"]);
      EXPECT_NEAR(answer.logits[i], lc0["logits"].at(move).get<float>(), 1e-3)
          << move << " in " << lc0["name"];
    }
  }
};

TEST_P(RecordedNetwork, ReferenceGivesLc0sOutputs) {
  SKIP_WITHOUT_SHARED_DATA();
  ExpectLc0Outputs("reference", "");
}

TEST_P(RecordedNetwork, CpuGivesLc0sOutputsWithEveryInstructionSet) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
    ExpectLc0Outputs("cpu", "precision=fp32,isa=" + kernels.instruction_set);
  }
}

TEST_P(RecordedNetwork, OnnxRuntimeGivesLc0sOutputs) {
  SKIP_WITHOUT_SHARED_DATA();
  SKIP_WITHOUT_ONNX_RUNTIME();
  ExpectLc0Outputs("onnx-cpu", "");
}

using RecordedModel = RecordedNetwork;

TEST_P(RecordedModel, GivesLc0sOutputs) {
  SKIP_WITHOUT_SHARED_DATA();
  SKIP_WITHOUT_ONNX_RUNTIME();
  ExpectLc0Outputs("auto", "");
}

INSTANTIATE_TEST_SUITE_P(Models, RecordedModel,
                         testing::Values("tinygyal-8.onnx", "meangirl-8-wrapped.pb.gz"));

INSTANTIATE_TEST_SUITE_P(Files, RecordedNetwork,
                         testing::Values("maia-1100.pb.gz", "maia-1900.pb.gz", "maia-2200.pb.gz",
                                         "meangirl-8.pb.gz", "goodgyal-5.pb.gz", "evilgyal-6.pb.gz",
                                         "tinygyal-8.pb", "synthetic-classical-old.pb.gz",
                                         "synthetic-se-old.pb.gz", "synthetic-classical-conv.pb.gz",
                                         "synthetic-se-conv.pb.gz", "synthetic-se-attention.pb.gz",
                                         "synthetic-transformer-old.pb.gz",
                                         "synthetic-transformer-plain.pb.gz",
                                         "synthetic-transformer-dense.pb.gz",
                                         "synthetic-transformer-promoted.pb.gz",
                                         "synthetic-transformer-mixed.pb.gz", "hybrid.pb.gz"),
                         [](const auto& test) {
                           return absl::StrReplaceAll(NameOf(test.param), {{"-", "_"}});
                         });

}  // namespace
}  // namespace salvo
