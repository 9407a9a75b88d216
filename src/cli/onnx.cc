// salvo leela2onnx and salvo onnx2leela
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "cli/subcommands.h"
#include "lczero/format_names.h"
#include "lczero/gzip_file.h"
#include "lczero/network_writer.h"
#include "neural/models/network_discovery.h"
#include "neural/models/onnx_network.h"
#include "system/files.h"

namespace salvo {
namespace {

struct OnnxConversion {
  // Before any work.
  absl::Status OpenOutput() {
    if (input.empty() || output.empty()) {
      return absl::InvalidArgumentError("name the files with --input and --output");
    }
    RETURN_IF_ERROR(CheckOutputs({output}, {input}));
    return file.Open(output);
  }

  absl::Status Finish(std::string_view bytes) {
    RETURN_IF_ERROR(file.Write(bytes));
    RETURN_IF_ERROR(file.Commit());
    PrintNotice("Wrote " + output);
    return absl::OkStatus();
  }

  std::string input;
  std::string output;
  OutputFile file;
};

// A flag that takes one of lc0's words for a number of the header, or else leaves it to the model.
template <typename Number>
struct FormatFlag {
  FormatFlag(OptionSet& flags, const char* name, const lczero::Names<Number>& words,
             const char* help)
      : words(words) {
    std::vector<std::string> choices{word};
    for (const auto& [number, choice] : words) choices.push_back(choice);
    flags.Add({name, ""}, word, choices, help);
  }

  Number Or(Number from_model) const {
    for (const auto& [number, choice] : words) {
      if (choice == word) return number;
    }
    return from_model;
  }

  const lczero::Names<Number>& words;
  std::string word = "auto";
};

}  // namespace

absl::Status RunLeelaToOnnx(const Invocation& invocation) {
  using onnx::ElementType;
  constexpr std::array kTypes{ElementType::kFloat, ElementType::kFloat16, ElementType::kBfloat16};
  OnnxConversion files;
  onnx::ExportOptions options = Lc0ExportOptions();
  HeadChoice heads;
  size_t type = 0;
  int batch = -1;
  std::string wdl_name = kOnnxWdlName;
  std::string value_name = kOnnxValueName;
  OptionSet flags;
  flags.Add({"input", ""}, files.input,
            absl::StrCat("The network: a file, or ", kBuiltInNetwork, "."));
  flags.Add({"output", ""}, files.output, "The .onnx file to write.");
  flags.Add({"onnx-opset", ""}, options.opset, onnx::kOldestOpset, onnx::kNewestOpset,
            "The version of ONNX's operators to use.");
  flags.AddEnum({"onnx-data-type", ""}, type, {"f32", "f16", "bf16"},
                "The type of the weights, the input and the outputs.");
  flags.Add({"onnx-batch-size", ""}, batch, -1, 2048, "Fixes the batch size, if it is positive.");
  flags.Add({"onnx2pytorch", ""}, options.plain_operators,
            "Uses only the operators that converters to PyTorch have.");
  flags.Add({"input-planes-name", ""}, options.input, "The name of the input.");
  flags.Add({"policy-head-name", ""}, options.policy, "The name of the policy's logits.");
  flags.Add({"wdl-head-name", ""}, wdl_name,
            "The name of the chances of a win, a draw and a loss.");
  flags.Add({"value-head-name", ""}, value_name,
            "The name of the value, in a network without WDL.");
  flags.Add({"mlh-head-name", ""}, options.moves_left, "The name of the plies left.");
  flags.Add({"policy-head", ""}, heads.policy, "Which of several policy heads to export.");
  flags.Add({"value-head", ""}, heads.value, "Which of several value heads to export.");
  if (const auto exit = invocation.Parse(flags)) return *exit;
  options.type = kTypes[type];
  options.batch = std::max(batch, 0);
  RETURN_IF_ERROR(files.OpenOutput());

  if (HoldsOnnxModel(files.input)) {
    for (const Option& flag : flags.all()) {
      if (!flag.changed() || flag.names.flag == "input" || flag.names.flag == "output") continue;
      return absl::InvalidArgumentError("--" + flag.names.flag +
                                        " cannot change a model that is ONNX already");
    }
    const absl::StatusOr<lczero::NetworkFile> wrapped = ReadNetwork(files.input);
    if (!wrapped.ok()) return NetworkError(files.input, wrapped.status());
    return files.Finish(wrapped->onnx.bytes);
  }
  ASSIGN_OR_RETURN(Network network, LoadNetwork(files.input, heads));
  options.value = network.traits.has_wdl ? wdl_name : value_name;
  ASSIGN_OR_RETURN(const lczero::NetworkFile exported, ExportNetwork(std::move(network), options));
  return files.Finish(exported.onnx.bytes);
}

absl::Status RunOnnxToLeela(const Invocation& invocation) {
  constexpr int kQuickCompression = 1;  // Higher levels gain next to nothing on floats.
  OnnxConversion files;
  lczero::OnnxModel model;
  OptionSet flags;
  flags.Add({"input", ""}, files.input, "The .onnx file.");
  flags.Add({"output", ""}, files.output, "The .pb.gz file to write.");
  FormatFlag input(
      flags, "input-format", lczero::kInputNames,
      "How the model expects positions. auto takes what leela2onnx noted, or else the first.");
  FormatFlag policy(flags, "policy-format", lczero::kPolicyNames, "Only a label in the file.");
  FormatFlag value(flags, "value-format", lczero::kValueNames, "Which value to use.");
  FormatFlag moves_left(flags, "moves-left-format", lczero::kMovesLeftNames,
                        "Whether to use the plies left.");
  flags.Add({"onnx-input", ""}, model.input,
            "The input. Tensors that are not named are found by their sizes and names.");
  flags.Add({"onnx-output-policy", ""}, model.policy, "The policy's 1,858 logits.");
  flags.Add({"onnx-output-value", ""}, model.value, "The value, from -1 to 1.");
  flags.Add({"onnx-output-wdl", ""}, model.wdl, "The chances of a win, a draw and a loss.");
  flags.Add({"onnx-output-mlh", ""}, model.moves_left, "The plies left.");
  if (const auto exit = invocation.Parse(flags)) return *exit;
  RETURN_IF_ERROR(files.OpenOutput());

  const auto wrap = [&]() -> absl::StatusOr<lczero::NetworkFile> {
    ASSIGN_OR_RETURN(model.bytes, ReadBareModel(files.input));
    ASSIGN_OR_RETURN(lczero::NetworkFile file, WrapModel(std::move(model)));
    lczero::Header& header = file.header;
    header.input = input.Or(header.input);
    header.policy = policy.Or(header.policy);
    header.value = value.Or(header.value);
    header.moves_left = moves_left.Or(header.moves_left);
    // The names in a file say which outputs it has.
    (header.value == lczero::ValueHead::kWdl ? file.onnx.value : file.onnx.wdl).clear();
    if (header.moves_left == lczero::MovesLeftHead::kNone) file.onnx.moves_left.clear();
    if (header.moves_left == lczero::MovesLeftHead::kPresent && file.onnx.moves_left.empty()) {
      return absl::InvalidArgumentError("name its plies left with --onnx-output-mlh");
    }
    if (file.onnx.value.empty() && file.onnx.wdl.empty()) {
      return absl::InvalidArgumentError(
          "name its value with --onnx-output-wdl or --onnx-output-value, to suit any "
          "--value-format");
    }
    RETURN_IF_ERROR(OnnxNetwork::Of(file).status());
    return file;
  };
  const absl::StatusOr<lczero::NetworkFile> file = wrap();
  RETURN_IF_ERROR(Explained("cannot wrap '" + files.input + "'", file.status()));
  return files.Finish(lczero::Gzip(lczero::Serialize(*file), kQuickCompression));
}

}  // namespace salvo
