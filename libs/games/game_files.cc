#include "games/game_files.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"

namespace games {
namespace {

namespace fs = std::filesystem;

// Room for compressed files in archives in an archive, but not for one that holds itself.
constexpr size_t kMaxLayers = 4;

// In lower case, and from before any that names a compression: ".pgn" for "A.PGN.zst".
std::string ExtensionOf(const fs::path& file) {
  const fs::path name = absl::AsciiStrToLower(file.filename().string());
  const fs::path last = name.extension();
  const bool compressed = last == ".gz" || last == ".zst" || last == ".bz2" || last == ".xz";
  return (compressed ? name.stem().extension() : last).string();
}

bool IsEpdName(const fs::path& file) {
  return ExtensionOf(file) == ".epd" || ExtensionOf(file) == ".fen";
}

bool IsArchiveName(const fs::path& file) {
  return ExtensionOf(file) == ".zip" || ExtensionOf(file) == ".tar" || ExtensionOf(file) == ".tgz";
}

// macOS puts one beside each file that it copies or packs.
bool IsResourceFork(const fs::path& file) { return file.filename().string().starts_with("._"); }

// If the name does not say, a text is EPD when a board starts a line before any tag does.
bool IsEpd(const fs::path& file, absl::string_view start) {
  if (IsEpdName(file) || ExtensionOf(file) == ".pgn") return IsEpdName(file);
  for (const absl::string_view line : absl::StrSplit(start, absl::ByAnyChar("\r\n"))) {
    if (line.find('[') < line.find('/')) return false;
    if (chess::StartsWithBoard(line)) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<chess::PgnGame> FoundGame::Parse(const salvo::Notifier& notify) const {
  absl::StatusOr<chess::PgnGame> game = (is_epd ? chess::ParseEpd : chess::ParsePgn)(
      text, [&](const std::string& notice) { notify(absl::StrCat(file, ": ", notice)); });
  if (game.ok()) return game;
  return absl::InvalidArgumentError(absl::StrCat(file, ": ", game.status().message()));
}

GameFiles::GameFiles(const std::vector<std::string>& paths, const std::string& encoding,
                     salvo::Notifier notify)
    : notify_(std::move(notify)), inputs_(paths), decoder_(encoding) {
  for (const std::string& path : paths) AddPath(path == "/dev/stdin" ? "-" : path);
  inputs_.insert(inputs_.end(), unopened_.begin(), unopened_.end());
  if (!encoding.empty() && !decoder_.converts()) {
    status_ = absl::InvalidArgumentError("unknown --encoding '" + encoding + "'; see iconv --list");
  }
  if (!status_.ok()) unopened_.clear();
}

bool GameFiles::IsReadFromFolder(const fs::path& file) {
  return !file.has_parent_path() && ExtensionOf(file) == ".pgn" && !IsResourceFork(file);
}

void GameFiles::AddPath(const std::string& path) {
  std::error_code error;
  std::set<std::string> files;
  if (path == "-" || !fs::is_directory(path, error)) {
    files.insert(path);
  } else {
    for (const fs::path& file : fs::directory_iterator(path, error)) {
      if (IsReadFromFolder(file.filename())) files.insert(file.string());
      if (IsArchiveName(file))
        notify_("Skipping " + file.string() + ": name an archive to read it");
    }
  }
  if (error) return Fail(path, absl::NotFoundError(error.message()));
  if (files.empty()) return Fail(path, absl::NotFoundError("the folder has no .pgn file"));
  for (const std::string& file : files) {
    const auto size = static_cast<int64_t>(fs::file_size(file, error));
    total_bytes_ = error || total_bytes_ < 0 ? -1 : total_bytes_ + size;
    unopened_.push_back(file);
  }
}

std::optional<chess::PgnGame> GameFiles::Next() {
  while (const std::optional<FoundGame> found = NextUnparsed()) {
    absl::StatusOr<chess::PgnGame> game = found->Parse(notify_);
    ++(game.ok() ? parsed_ : skipped_);
    if (game.ok()) return *std::move(game);
    notify_(absl::StrCat("Skipping ", game.status().message()));
  }
  if (parsed_ == 0 && skipped_ > 0 && status_.ok()) {
    Fail(inputs_[0], absl::InvalidArgumentError("it has no game or position that can be read"));
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<chess::PgnGame>> GameFiles::All() {
  std::vector<chess::PgnGame> games;
  while (std::optional<chess::PgnGame> game = Next()) games.push_back(*std::move(game));
  RETURN_IF_ERROR(status_);
  return games;
}

std::optional<FoundGame> GameFiles::NextUnparsed() {
  for (; !ahead_; ahead_ = ReadGameText()) {
    if (!OpenNextText()) return std::nullopt;
  }
  FoundGame found{layers_.back().name, epd_.has_value(), *std::exchange(ahead_, ReadGameText())};
  if (!ahead_ && CheckLayers()) found.text.ends_abruptly = true;
  if (absl::IsDataLoss(found.text.fault)) Fail(found.file, found.text.fault);
  if (found.text.fault.ok() && !named_encoding_ && !IsUtf8(found.text.text)) {
    named_encoding_ = true;
    notify_(found.file +
            " has bytes that are not UTF-8; name its encoding, as in --encoding=cp1252");
  }
  file_has_text_ = true;
  text_bytes_ += std::ssize(found.text.text);
  return found;
}

// The readers look megabytes ahead, so the place in the file alone would be too far on.
double GameFiles::share_read() const {
  if (total_bytes_ <= 0 || text_bytes_ == 0) return -1;
  const auto stored = static_cast<double>(closed_bytes_ + (file_ ? file_->offset() : 0));
  return stored / total_bytes_ * text_bytes_ / decoder_.bytes_given();
}

bool GameFiles::OpenNextText() {
  pgn_.reset();
  epd_.reset();
  while (!pgn_ && !epd_) {
    if (layers_.empty()) {
      if (unopened_.empty()) return false;
      const std::string& path = unopened_.front();
      layers_.emplace_back(path, path == "-"
                                     ? file_.emplace(lczero::InflatingBuffer::StandardInput())
                                     : file_.emplace(path));
      unopened_.pop_front();
      file_has_text_ = file_has_failed_ = false;
    }
    CheckLayers();
    const std::optional<std::string> member = layers_.back().reader.NextMember();
    member ? OpenMember(*member) : CloseLayer();
  }
  return true;
}

void GameFiles::OpenMember(std::string member) {
  // On Windows such a name cannot even be taken apart.
  if (!IsUtf8(member)) std::ranges::replace_if(member, std::not_fn(absl::ascii_isascii), '?');
  Layer& layer = layers_.back();
  const std::string name = layer.name + ":" + member;
  if (layer.reader.is_single_file()) {
    if (IsEpd(layer.name, decoder_.Begin(layer.reader))) {
      epd_.emplace(text_);
    } else {
      pgn_.emplace(text_);
    }
  } else if (layers_.size() == kMaxLayers) {
    Fail(name, absl::InvalidArgumentError("archives are nested over 3 deep"));
  } else if (IsResourceFork(member)) {
    return;
  } else if (ExtensionOf(member) == ".pgn" || IsEpdName(member) || IsArchiveName(member) ||
             member.empty()) {
    layers_.emplace_back(name, layer.reader);
  } else {
    notify_("Skipping " + name + ": it is not named .pgn, .epd or .fen");
  }
}

void GameFiles::CloseLayer() {
  CheckLayers();
  if (layers_.size() == 1) {
    if (!file_has_text_ && !file_has_failed_) {
      Fail(layers_[0].name,
           absl::InvalidArgumentError("it has no game or position that can be read"));
    }
    closed_bytes_ += file_->offset();
    file_.reset();
  }
  layers_.pop_back();
}

std::optional<chess::GameText> GameFiles::ReadGameText() {
  return epd_ ? epd_->NextText() : pgn_->NextText();
}

// A fault shows in every layer above its own, and only the lowest knows the cause.
bool GameFiles::CheckLayers() {
  absl::Status cause = file_->status();
  for (const Layer& layer : layers_) {
    cause.Update(layer.reader.status());
    if (cause.ok()) continue;
    Fail(layer.name, cause);
    break;
  }
  return !cause.ok();
}

void GameFiles::Fail(const std::string& file, const absl::Status& cause) {
  const absl::Status failure(cause.code(),
                             absl::StrCat("cannot read '", file, "': ", cause.message()));
  if (!status_.ok() && status_ != failure) notify_(std::string(status_.message()));
  status_ = failure;
  file_has_failed_ = true;
}

}  // namespace games
