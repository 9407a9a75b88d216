#include "uci/channel.h"

#include <cerrno>
#include <iostream>
#include <locale>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"

namespace salvo {
namespace {

// The length of the UTF-8 sequence that starts the text, or 0 if there is none.
size_t SequenceLength(absl::string_view text) {
  std::mbstate_t state{};
  const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* const bytes = reinterpret_cast<const char8_t*>(text.data());
  return utf8.length(state, bytes, bytes + text.size(), 1);
}

// Clients decode lines as UTF-8, and some give up on the engine if they cannot.
std::string Printable(absl::string_view text) {
  constexpr size_t kLongest = 600;
  std::string line;
  while (!text.empty() && line.size() < kLongest) {
    const size_t length = absl::ascii_iscntrl(text[0]) ? 0 : SequenceLength(text);
    absl::StrAppend(&line, length > 0 ? text.substr(0, length) : "?");
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return text.empty() ? line : line + "...";
}

}  // namespace

void Channel::Send(const std::vector<std::string>& lines) {
  const std::lock_guard lock(mutex_);
  for (const std::string& line : lines) {
    out_ << line << '\n';
    Log("<<", line);
  }
  out_.flush();
}

void Channel::Notice(const std::string& text) {
  aside_(Printable(text));
  // Nibbler takes any line with " pv " in it for analysis.
  Send({"info string " + absl::StrReplaceAll(Printable(text), {{" pv ", " 'pv' "}})});
}

void Channel::Error(const absl::Status& error) { Notice(absl::StrCat("ERROR ", error.message())); }

absl::Status Channel::LogTo(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (path == log_path_) return absl::OkStatus();
  log_path_ = path;
  log_file_ = {};
  log_ = path == "<stderr>" ? &std::cerr : nullptr;
  if (path.empty() || log_) return absl::OkStatus();
  log_file_.open(path, std::ios::app);
  if (!log_file_) {
    return absl::UnavailableError(absl::StrCat("cannot open the log file '", path,
                                               "': ", std::generic_category().message(errno)));
  }
  log_ = &log_file_;
  return absl::OkStatus();
}

void Channel::LogReceived(const std::string& line) {
  const std::lock_guard lock(mutex_);
  Log(">>", line);
}

void Channel::Log(const char* direction, const std::string& line) {
  if (!log_) return;
  *log_ << absl::FormatTime("%Y-%m-%d %H:%M:%E3S ", absl::Now(), absl::LocalTimeZone()) << direction
        << ' ' << line << std::endl;
  if (*log_) return;
  log_ = nullptr;
  aside_("ERROR cannot write the log file '" + log_path_ + "', which ends here");
}

}  // namespace salvo
