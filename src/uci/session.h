// Speaks UCI on the engine's behalf. No line ends a session but `quit`.
#pragma once

#include <istream>
#include <optional>

#include "options/option_set.h"
#include "search/engine.h"
#include "uci/channel.h"
#include "uci/config_file.h"
#include "uci/info_lines.h"
#include "uci/perft_job.h"

namespace salvo {

class Session : private SearchListener {
 public:
  static constexpr size_t kMaxLineBytes = 1 << 20;

  // `aside` gets a copy of each notice and error.
  Session(std::ostream& out, BackendLoader loader, std::vector<std::string> backend_names,
          Notifier aside = IgnoreNotice);

  // For the command line to set before the session runs.
  const OptionSet& options() const { return options_; }
  std::string& config_file() { return config_file_; }

  // Until `quit` or the end of the input.
  void Run(std::istream& in);
  // Returns false for `quit`.
  bool Handle(const std::string& line);
  bool HandleAnyBytes(const std::string& line);

 private:
  void DeclareSessionOptions();
  absl::Status Dispatch(const std::string& command, const std::string& arguments);
  void Identify();
  absl::Status SetOption(const std::string& arguments);
  absl::Status SetPosition(const std::string& arguments);
  absl::Status OpenLog();
  void SaveGraph();
  void LoadGraph();
  void Go(const std::string& arguments);
  absl::Status StartPerft(int64_t depth);
  // Applies the options. An error is given once, and again before each search.
  void Prepare(bool for_search = false);
  void ReportFault(const absl::Status& status);

  void OnReport(const Report& report) override;
  void OnGameOver(bool checkmate) override;
  void OnMemoryFull() override;
  void OnError(const absl::Status& error) override { channel_.Error(error); }
  void OnBestMove(chess::Move best, chess::Move ponder) override;

  Channel channel_;
  Notifier notify_;

  EngineOptions engine_options_;
  DisplayOptions display_;
  std::string log_file_;
  std::string graph_file_;
  std::string config_file_ = kUsualConfigFile;
  bool ponder_ = false;
  bool preload_ = false;
  bool show_hidden_ = false;
  OptionSet options_;

  std::optional<chess::Game> game_;  // Nothing after a refused `position`.
  DisplayOptions search_display_;    // As it was when the search began.
  absl::Status last_fault_;
  bool graph_awaits_search_ = false;  // It has been loaded since the last `go`.
  std::optional<PerftJob> perft_;
  Engine engine_;
};

}  // namespace salvo
