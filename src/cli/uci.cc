#include <iostream>

#include "backends/registry.h"
#include "base/status_macros.h"
#include "cli/subcommands.h"
#include "system/terminal.h"
#include "uci/config_file.h"
#include "uci/session.h"

namespace salvo {

absl::Status RunUci(const Invocation& invocation) {
  // Otherwise reading would flush the output, from outside the lock that guards it.
  std::cin.tie(nullptr);
  std::cerr.tie(nullptr);
  // Someone who types at the engine would see each notice twice.
  Session session(std::cout, LoadBackend, BackendNames(),
                  StandardOutputIsTerminal() ? IgnoreNotice : PrintNotice);
  const OptionSet& options = session.options();
  if (const auto exit = invocation.Parse(options)) return *exit;
  ASSIGN_OR_RETURN(const std::string config, ApplyConfigFile(session.config_file(), options));
  PrintNotice("Salvo " SALVO_VERSION);
  if (!config.empty()) PrintNotice("Using the config file " + config);
  std::ranges::for_each(options.TakeNotices(), PrintNotice);
  // The command line has the last word.
  RETURN_IF_ERROR(options.ParseFlags(invocation.flags));
  options.TakeNotices();
  if (!config.empty()) session.config_file() = config;
  session.Run(std::cin);
  return absl::OkStatus();
}

}  // namespace salvo
