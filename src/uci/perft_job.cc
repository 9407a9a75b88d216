#include "uci/perft_job.h"

#include "absl/strings/str_cat.h"
#include "chess/movegen.h"
#include "chess/notation.h"
#include "chess/perft.h"

namespace salvo {
namespace {

constexpr std::chrono::seconds kShortCount(1);

void CountAndPrint(const chess::Position& position, int depth, bool chess960, Channel& channel,
                   const std::stop_token& stop) {
  chess::Perft perft(/*log2_entries=*/depth > 4 ? 20 : 10, stop);
  uint64_t total = 0;
  for (const chess::Move move : chess::LegalMoves(position)) {
    const uint64_t count = perft.Count(position.After(move), depth - 1);
    if (stop.stop_requested()) return channel.Notice("perft was stopped before its end");
    channel.Send({absl::StrCat(chess::ToUci(move, chess960), ": ", count)});
    total += count;
  }
  channel.Send({"", absl::StrCat("Nodes searched: ", total), ""});
}

}  // namespace

PerftJob::PerftJob(const chess::Position& position, int depth, bool chess960, Channel& channel)
    : done_(std::async(std::launch::async, CountAndPrint, position, depth, chess960,
                       std::ref(channel), stop_.get_token())) {
  done_.wait_for(kShortCount);
}

}  // namespace salvo
