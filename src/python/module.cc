// salvo._core, which salvo/_core.pyi describes. The package's Python code checks the arguments and
// allocates the arrays that these functions fill.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "absl/strings/str_cat.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "chess/fen.h"
#include "chess/movegen.h"
#include "chess/notation.h"
#include "neural/encoding/encoder.h"
#include "neural/encoding/policy_index.h"
#include "python/interpreter.h"
#include "python/loaded_network.h"
#include "python/rows.h"
#include "training/single_pass.h"

namespace salvo::python {
namespace {

namespace nb = nanobind;

template <typename T, Py_ssize_t... kRow>
using Rows = nb::ndarray<T, nb::shape<-1, kRow...>, nb::c_contig, nb::device::cpu>;
using Texts = std::vector<std::string>;
using Masks = std::array<uint64_t, kInputPlanes>;
using PlainQuery = std::tuple<Masks, float, std::vector<uint16_t>>;

void RequireRows(size_t count, const auto&... arrays) {
  if (((arrays.shape(0) != count) || ...)) throw nb::value_error("the arrays differ in length");
}

std::string PathOf(const nb::bytes& path) { return {path.c_str(), path.size()}; }

// Starting a thread takes about as long as a small network does for one position.
Duration DurationFor(size_t positions) {
  constexpr size_t kFew = 16;
  return positions <= kFew ? Duration::kBrief : Duration::kAny;
}

InputFormat FormatNumbered(int number) {
  const std::optional<InputFormat> format = InputFormat::FromNumber(number);
  if (!format) throw nb::value_error(absl::StrCat("there is no input format ", number).c_str());
  return *format;
}

// A fork copies neither a backend's threads nor its device, so the child abandons it.
struct BoundNetwork {
  LoadedNetwork& get() const {
    if (!held)
      throw std::runtime_error("this network was made before a fork; make one in each process");
    return *held;
  }
  // NOLINTNEXTLINE(bugprone-unused-return-value): its destructor would wait for missing threads.
  void Abandon() { held.release(); }

  std::unique_ptr<LoadedNetwork> held;
};

void LoadInto(BoundNetwork* self, const nb::bytes& path, const std::string& name,
              const std::string& options, int threads) {
  const BackendRequest request{PathOf(path), name, options, threads};
  std::unique_ptr<Backend> backend = ResultWithoutGil(
      Duration::kBrief, [&](const std::stop_token&) { return LoadBackend(request, PostNotice); });
  new (self) BoundNetwork{std::make_unique<LoadedNetwork>(std::move(backend), PostNotice)};
}

void EvaluateInto(const BoundNetwork& self, Texts texts, Rows<float, kPolicySize> policy,
                  Rows<float, kWdlRow> wdl, Rows<float> q, Rows<float> moves_left) {
  LoadedNetwork& network = self.get();
  const Positions positions(std::move(texts), PostNotice);
  RequireRows(positions.size(), policy, wdl, q, moves_left);
  RunWithoutGil(DurationFor(positions.size()), [&](const std::stop_token& stop) {
    return network.Evaluate(positions, {policy.data(), wdl.data(), q.data(), moves_left.data()},
                            stop);
  });
}

nb::list AnswerPlainQueries(const BoundNetwork& self, const std::vector<PlainQuery>& plain) {
  LoadedNetwork& network = self.get();
  std::vector<Query> queries;
  for (const auto& [masks, clock, indices] : plain) {
    if (indices.empty() || indices.size() > kMaxMoves || std::ranges::max(indices) >= kPolicySize)
      throw nb::value_error("a query's policy indices are out of range");
    queries.push_back({{masks, clock}, static_cast<int>(indices.size()), {}});
    std::ranges::copy(indices, queries.back().policy_indices.begin());
  }
  const std::vector<Answer> answers = ResultWithoutGil(
      DurationFor(queries.size()),
      [&](const std::stop_token& stop) { return network.AnswerQueries(queries, stop); });
  nb::list results;
  for (size_t i = 0; i < answers.size(); ++i) {
    const Answer& answer = answers[i];
    const std::vector logits(answer.logits.begin(), answer.logits.begin() + queries[i].move_count);
    results.append(nb::make_tuple(answer.q, answer.d, answer.m, logits));
  }
  return results;
}

nb::list SearchPositions(const BoundNetwork& self, Texts texts, int64_t nodes,
                         std::map<std::string, std::string> options, uint32_t seed) {
  LoadedNetwork& network = self.get();
  const Positions positions(std::move(texts), PostNotice);
  const auto job = [&](const std::stop_token& stop) {
    return network.Search(positions, {nodes, options, seed}, stop);
  };
  nb::list results;
  for (const Searched& one : ResultWithoutGil(Duration::kAny, job)) {
    results.append(nb::make_tuple(one.nodes, one.q, one.wdl, one.mate, one.line, one.moves,
                                  one.visits, one.values, one.priors));
  }
  return results;
}

void EncodeInto(Texts texts, int format_number, Rows<float, kInputPlanes, 8, 8> rows) {
  const InputFormat format = FormatNumbered(format_number);
  const Positions positions(std::move(texts), PostNotice);
  RequireRows(positions.size(), rows);
  RunWithoutGil(Duration::kBrief, [&](const std::stop_token&) -> absl::Status {
    for (size_t i = 0; i < positions.size(); ++i) {
      ASSIGN_OR_RETURN(const GivenPosition position, positions.Parse(i));
      Planes planes;
      EncodePlanes(position.game, format, HistoryFill::kFenOnly, planes);
      WritePlanes(planes, rows.data() + i * kPlanesRow);
    }
    return absl::OkStatus();
  });
}

nb::tuple DescribeOne(const std::string& text, int format_number) {
  const GivenPosition given = ValueOrRaise(Positions({text}, PostNotice).Parse(0));
  const chess::LegalMoves moves(given.game.position());
  Planes planes;
  const Orientation orientation =
      EncodePlanes(given.game, FormatNumbered(format_number), HistoryFill::kFenOnly, planes);
  std::vector<uint16_t> indices(moves.size());
  PolicyIndices(moves, orientation, indices.data());
  nb::dict indexed;
  for (int i = 0; i < moves.size(); ++i)
    indexed[chess::ToUci(moves[i], given.chess960).c_str()] = indices[i];
  return nb::make_tuple(chess::ToFen(given.game.position()), indexed, planes.masks, planes.clock);
}

std::vector<int> PlacesInPolicyPlanes() {
  std::vector<int> places;
  for (const chess::Move move : PolicyMoves())
    places.push_back(PolicyPlane(move) * kSquares + move.from());
  return places;
}

nb::dict DescribeFile(const nb::bytes& path_bytes) {
  const std::string path = PathOf(path_bytes);
  lczero::NetworkFile facts;
  const Network network =
      ResultWithoutGil(Duration::kBrief, [&](const std::stop_token&) -> absl::StatusOr<Network> {
        absl::StatusOr<lczero::NetworkFile> file = ReadNetwork(path);
        if (!file.ok()) return NetworkError(path, file.status());
        facts.header = file->header;
        facts.min_version = file->min_version;
        facts.license = file->license;
        absl::StatusOr<Network> built = BuildNetwork(*std::move(file));
        return built.ok() ? std::move(built) : NetworkError(path, built.status());
      });
  nb::dict tensors;
  for (const graph::Node& node : network.graph.nodes) {
    const auto* parameter = std::get_if<graph::op::Parameter>(&node.operation);
    if (!parameter || parameter->role == graph::Role::kConstant) continue;
    const auto [outputs, inputs, taps] = parameter->dimensions;
    const std::span<const float> values = *parameter->values;
    tensors[parameter->name.c_str()] =
        nb::make_tuple(outputs, inputs, taps, nb::bytearray(values.data(), values.size_bytes()));
  }
  const lczero::Version& version = facts.min_version;
  nb::dict file;
  file["license"] = nb::bytes(facts.license.data(), facts.license.size());
  file["min_version"] = absl::StrCat(version.major, ".", version.minor, ".", version.patch);
  file["input_format"] = facts.header.input;
  file["policy_format"] = static_cast<int>(facts.header.policy);
  file["value_format"] = static_cast<int>(facts.header.value);
  file["moves_left_format"] = static_cast<int>(facts.header.moves_left);
  file["tensors"] = tensors;
  return file;
}

void OpenPass(SinglePass* self, const std::vector<nb::bytes>& given, size_t shuffle_size,
              float q_ratio, uint64_t seed, bool skips_damaged) {
  Texts paths;
  for (const nb::bytes& path : given) paths.push_back(PathOf(path));
  lczero::ChunkList list = ResultWithoutGil(
      Duration::kBrief, [&](const std::stop_token&) { return lczero::ListChunks(paths); });
  for (const std::string& fault : list.faults) {
    if (!skips_damaged) RaiseUnlessOk(absl::DataLossError(fault));
    PostNotice(fault);
  }
  if (list.chunks.empty()) throw nb::value_error("those paths hold no training file");
  new (self)
      SinglePass(std::move(list.chunks), {shuffle_size, q_ratio, seed, skips_damaged}, PostNotice);
}

// Returns how many rows there were positions for.
size_t ReadInto(SinglePass& pass, Rows<float, kInputPlanes, 8, 8> planes,
                Rows<float, kPolicySize> policy, Rows<bool, kPolicySize> legal,
                Rows<float, kWdlRow> wdl, Rows<float> moves_left) {
  RequireRows(planes.shape(0), policy, legal, wdl, moves_left);
  size_t row = 0;
  RunWithoutGil(Duration::kAny, [&](const std::stop_token& stop) -> absl::Status {
    for (Example example; row < planes.shape(0); ++row) {
      ASSIGN_OR_RETURN(const bool found, pass.Next(example, stop));
      if (!found) break;
      WritePlanes(example.planes, planes.data() + row * kPlanesRow);
      WriteTargets(example, policy.data() + row * kPolicySize, legal.data() + row * kPolicySize);
      WriteWdl(example.q, example.d, wdl.data() + row * kWdlRow);
      moves_left.data()[row] = example.plies_left;
    }
    return absl::OkStatus();
  });
  return row;
}

}  // namespace

NB_MODULE(_core, module) {
  // A daemon thread's objects are still alive at exit, which is no leak.
  nb::set_leak_warnings(false);
  module.attr("VERSION") = SALVO_VERSION;
  module.attr("START_FEN") = std::string(chess::kStartFen);
  module.attr("BUILT_IN") = kBuiltInNetwork;
  module.attr("INPUT_PLANES") = kInputPlanes;
  module.attr("CLOCK_PLANE") = kClockPlane;
  module.attr("POLICY_SIZE") = kPolicySize;
  module.attr("MAX_MOVES") = kMaxMoves;
  module.def("backend_names", BackendNames);
  module.def("discover_network", [] { return nb::bytes(DiscoverNetwork().c_str()); });
  module.def("encode", EncodeInto);
  module.def("describe_position", DescribeOne);
  module.def("places_in_policy_planes", PlacesInPolicyPlanes);
  module.def("describe_file", DescribeFile);

  nb::class_<BoundNetwork>(module, "Network", nb::is_weak_referenceable())
      .def("__init__", LoadInto)
      .def("traits",
           [](const BoundNetwork& self) {
             const BackendTraits& traits = self.get().traits();
             return std::tuple(traits.description, traits.network.input.number,
                               traits.network.has_wdl, traits.network.has_moves_left);
           })
      .def("evaluate", EvaluateInto)
      .def("answer", AnswerPlainQueries)
      .def("search", SearchPositions)
      .def("abandon", &BoundNetwork::Abandon);
  nb::class_<SinglePass>(module, "SinglePass").def("__init__", OpenPass).def("read", ReadInto);
}

}  // namespace salvo::python
