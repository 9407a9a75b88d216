// These need ONNX Runtime, which scripts/test names in SALVO_ONNXRUNTIME.
#include "backends/comparison.h"
#include "backends/reference/reference_backend.h"
#include "backends/registry.h"
#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"
#include "support/onnx_runtime.h"
#include "support/operation_cases.h"
#include "support/scratch_folder.h"
#include "support/status_matchers.h"

namespace salvo {
namespace {

class OnnxBackend : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_ONNX_RUNTIME(); }

  static double ErrorOf(Backend& backend, const Network& network) {
    return *Comparison::With(*MakeReferenceBackend(network))
                ->LargestError(backend, std::array{1, 3, 9});
  }
  static double ErrorWith(const std::string& options, const Network& network) {
    return ErrorOf(*MakeUncheckedBackend(*FindBackendKind("onnx-cpu"), options, network, 1).value(),
                   network);
  }
  MadeBackend LoadWrapped(const lczero::NetworkFile& file, const char* backend = "auto") const {
    return LoadBackend({folder.Write("model", lczero::Serialize(file)), backend, "", 1},
                       IgnoreNotice);
  }

  const ScratchFolder folder;
  const Network tower = GenerateNetwork({.mish = true, .input_format = 5});
};

TEST_F(OnnxBackend, MatchesTheReferenceOnEveryOperation) {
  for (const OperationCase& operation : OperationCases()) {
    const Network network = operation.ToNetwork();
    const Comparison reference = *Comparison::With(*MakeReferenceBackend(network));
    for (const char* options : {"opset=7", "opset=22"}) {
      const auto backend = MakeUncheckedBackend(*FindBackendKind("onnx-cpu"), options, network, 1);
      ASSERT_OK(backend) << operation.name;
      EXPECT_LT(*reference.LargestError(**backend, std::array{3}), 1e-4)
          << operation.name << ", " << options;
    }
  }
}

TEST_F(OnnxBackend, PadsAndSplitsBatches) {
  for (const char* options :
       {"batch=2,steps=2", "batch=4", "max_batch=2", "min_batch=8,tune=true"}) {
    EXPECT_LT(ErrorWith(options, tower), 1e-4) << options;
  }
}

TEST_F(OnnxBackend, RoundsInFp16) {
  EXPECT_THAT(ErrorWith("fp16=true", tower), testing::AllOf(testing::Gt(1e-5), testing::Lt(0.01)));
}

TEST_F(OnnxBackend, PlaysItsOwnModelsBareOrWrappedWithAnyBatchOrType) {
  onnx::ExportOptions options = Lc0ExportOptions();
  options.batch = 2;
  options.type = onnx::ElementType::kFloat16;
  options.moves_left = "plies left";
  const lczero::NetworkFile file = *ExportNetwork(tower, options);
  const std::unique_ptr<Backend> wrapped = LoadWrapped(file).value();
  EXPECT_LT(ErrorOf(*wrapped, tower), 0.01);
  ASSERT_OK(wrapped->SetThreads(2));
  EXPECT_LT(ErrorOf(*wrapped, tower), 0.01);
  // Its input format comes from the model's metadata.
  EXPECT_LT(
      ErrorOf(
          *LoadBackend({folder.Write("bare", file.onnx.bytes), "auto", ""}, IgnoreNotice).value(),
          tower),
      0.01);
}

TEST_F(OnnxBackend, NamesWhatIsWrongWithAModel) {
  const auto load_after = [&](const auto& change) {
    lczero::NetworkFile file = *ExportNetwork(tower, Lc0ExportOptions());
    change(file.onnx);
    return LoadWrapped(file);
  };
  EXPECT_FAILS(load_after([](auto& model) { model.policy = "/p"; }), "no policy named '/p' among");
  EXPECT_FAILS(load_after([](auto& model) { model.wdl = model.policy; }), "should have 3 numbers");
  EXPECT_FAILS(load_after([](auto& model) { model.bytes.resize(999); }), "truncated");
  EXPECT_FAILS(load_after([](auto& model) {
                 model.wdl.clear();
                 model.value = model.moves_left;
               }),
               "must end in softmax or tanh");
  EXPECT_FAILS(LoadWrapped(*ExportNetwork(tower, Lc0ExportOptions()), "cpu"),
               "cannot run an ONNX model");
}

}  // namespace
}  // namespace salvo
