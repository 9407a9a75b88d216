#include "fuzz/targets.h"

#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "backends/backend_options.h"
#include "backends/host/trivial_backend.h"
#include "chess/epd.h"
#include "chess/perft.h"
#include "chess/pgn_reader.h"
#include "graph/fusion.h"
#include "lczero/network_writer.h"
#include "neural/encoding/record_planes.h"
#include "neural/models/generated_network.h"
#include "support/scratch_folder.h"
#include "training/data_summary.h"
#include "uci/session.h"

namespace salvo {
namespace {

bool FuzzUci(const std::string& bytes) {
  // These would touch files, or take as long as they are told to.
  for (const char* word : {"logfile", "graphfile", "syzygypath", "perft", "wait", "threads"}) {
    if (absl::StrContains(absl::AsciiStrToLower(bytes), word)) return false;
  }
  std::istringstream in("setoption name Hash value 16\nsetoption name Threads value 1\n" + bytes);
  std::ostringstream out;
  Session(out,
          [](const BackendRequest& /*request*/, const Notifier& /*notify*/) {
            return std::make_unique<TrivialBackend>();
          },
          {"auto"})
      .Run(in);
  return !absl::StrContains(out.str(), "ERROR");
}

bool FuzzFen(const std::string& bytes) {
  const absl::StatusOr<chess::ParsedFen> parsed = chess::ParseFenOfEitherKind(bytes);
  if (!parsed.ok()) return false;
  if (chess::ParseFen(chess::ToFen(parsed->position)).value().position.key() !=
      parsed->position.key())
    std::abort();
  chess::Perft(1).Count(parsed->position, 2);
  return true;
}

bool FuzzPgn(const std::string& bytes) {
  std::istringstream in(bytes);
  chess::PgnReader reader(in);
  bool accepted = false;
  while (const auto game = reader.Next()) {
    if (!game->ok()) continue;
    std::istringstream written(chess::ToPgn(**game));
    if (chess::PgnReader(written).Next().value().value().moves.size() != (*game)->moves.size())
      std::abort();
    accepted = true;
  }
  return accepted;
}

bool FuzzEpd(const std::string& bytes) {
  std::istringstream in(bytes);
  chess::EpdReader reader(in);
  bool accepted = false;
  while (const auto line = reader.NextText()) accepted = chess::ParseEpd(*line).ok() || accepted;
  return accepted;
}

bool FuzzBackendOptions(const std::string& bytes) {
  absl::StatusOr<std::vector<BackendOptions>> groups = BackendOptions::Parse(bytes);
  return groups.ok() && groups->at(0).Integer("gpu", 0, 0, 9).ok();
}

bool FuzzNetwork(const std::string& bytes) {
  absl::StatusOr<lczero::NetworkFile> file = lczero::ParseNetworkFile(bytes);
  if (!file.ok()) return false;
  absl::StatusOr<Network> network = BuildNetwork(*std::move(file));
  return network.ok() && Fuse(network->graph, {.head_multiple = 8}).size() > 0;
}

// A file that is not gzipped is read as it is.
bool FuzzRecords(const std::string& bytes) {
  static const ScratchFolder folder;
  return SummariseData(
             {folder.Write("chunk", bytes)}, [](const std::string& /*fault*/) {},
             [](double /*done*/) {})
             .value()
             .damaged == 0;
}

// Version 4 with no illegal moves marked, so that they are found from the board.
std::string SampleRecord() {
  lczero::TrainingRecord record;
  DescribePosition(chess::Game(chess::StartPosition()), {}, HistoryFill::kNo, record);
  record.version = 4;
  record.probabilities = {1};
  return std::string(reinterpret_cast<const char*>(&record), 8296).erase(4, 4);
}

const FuzzTarget kTargets[] = {
    {"uci", FuzzUci,
     []() -> std::string {
       return "uci\nsetoption name Contempt value 5,a=9\nposition fen 4k3/P7/8/8/8/8/8/R3K3 w Q - "
              "0 1 moves e1c1 e8e7\n"
              "go ponder wtime 9 binc 1 nodes 9 searchmoves a7a8q\nponderhit\nstop\nucinewgame\ngo "
              "mate 1 depth 1\nisready\n";
     }},
    {"fen", FuzzFen,
     []() -> std::string { return "r3k2r/1P6/8/2pP4/8/5n2/8/RQ2K2R w KQha c6 0 9"; }},
    {"pgn", FuzzPgn,
     []() -> std::string {
       return "[Event \"a\\\"\"]\n[FEN \"r3k3/1P6/8/8/8/8/8/4K2R w Kq - 0 1\"]\n%x\n1. O-O!? $3 "
              "{b} (1. bxa8=Q+ (1. Rh8+)) -- ;c\n2. b8=N +- 1/2-1/2\n";
     }},
    {"epd", FuzzEpd,
     []() -> std::string {
       return "Title\n# a\n4k3/8/8/8/8/8/8/4K2R w K - 0 1 bm O-O Rh8+; id \"a;b\";\n";
     }},
    {"backend_options", FuzzBackendOptions,
     []() -> std::string { return "a=1.5,cudnn(gpu=0,b='x y'),(gpus=0,1,(c=\"d\"))"; }},
    {"network", FuzzNetwork,
     [] {
       return lczero::Serialize(GenerateNetworkFile({.channels = 1,
                                                     .se_hidden = 1,
                                                     .encoders = 1,
                                                     .heads = 1,
                                                     .head_size = 2,
                                                     .ffn_channels = 2,
                                                     .summary_channels = 1,
                                                     .summary_hidden = 1}));
     }},
    {"records", FuzzRecords, SampleRecord}};

}  // namespace

std::span<const FuzzTarget> FuzzTargets() { return kTargets; }

}  // namespace salvo
