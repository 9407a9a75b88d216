// Many self-play games at once, over threads and ranks, saved in a folder.
#pragma once

#include "selfplay/selfplay_game.h"
#include "selfplay/standings.h"

namespace salvo {

// Called from one thread at a time.
struct TournamentListener {
  Notifier notify;
  std::function<void(const FinishedGame&, const Standings&)> on_game;
  std::function<void(int64_t game, const chess::Game&, const Report&)> on_move = {};
  std::stop_token stop = {};
};

// Plays this rank's share of the games. One that is in the folder already is counted instead,
// so a tournament resumes. The standings cover all ranks, also after an interrupt, which gives
// Cancelled.
absl::Status PlayTournament(const SelfPlayOptions& options, const BackendLoader& loader,
                            Cluster& cluster, const TournamentListener& listener,
                            Standings& standings);

}  // namespace salvo
