// The games and positions in the files that a user names, read as a stream.
#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/notifier.h"
#include "chess/epd.h"
#include "chess/pgn_reader.h"
#include "games/archive_reader.h"
#include "games/text_decoder.h"
#include "lczero/gzip_file.h"

namespace games {

// A game or position that has been found in a file.
struct FoundGame {
  // Errors and notices name the file. Any number of threads may call it at once.
  absl::StatusOr<chess::PgnGame> Parse(const salvo::Notifier& notify) const;

  std::string file;  // Such as "twic.zip:1500.pgn".
  bool is_epd = false;
  chess::GameText text;
};

// A path is a PGN or EPD file, an archive of them, "-" for the standard input, or a folder, which
// stands for the PGN files in it. Each may be compressed.
class GameFiles {
 public:
  // The help of each command's --encoding.
  static constexpr const char* kEncodingHelp =
      "The encoding of the PGN or EPD files, such as cp1252 or UTF-16, if it is not UTF-8.";

  GameFiles(const std::vector<std::string>& paths, const std::string& encoding,
            salvo::Notifier notify);

  // Whether a folder that is an input stands for the file with this path within it.
  static bool IsReadFromFolder(const std::filesystem::path& file);
  // The paths, and the files for which the folders among them stand.
  const std::vector<std::string>& inputs() const { return inputs_; }

  // Nothing at the end. A game that cannot be parsed is named in a notice, and skipped.
  std::optional<chess::PgnGame> Next();
  absl::StatusOr<std::vector<chess::PgnGame>> All();
  // For a caller who parses the games on several threads.
  std::optional<FoundGame> NextUnparsed();

  // A missing file or an unknown encoding fails at once, and nothing is read. A file also fails if
  // it cannot be read to its end or has no game, but then the others are still read. This is the
  // last failure; any before it have been notices.
  const absl::Status& status() const { return status_; }
  int64_t skipped() const { return skipped_; }
  // An estimate from 0 to 1, or negative if the size of the input is not known.
  double share_read() const;

 private:
  // The file, or a member of the archive in the layer before.
  struct Layer {
    Layer(std::string name, std::streambuf& source) : name(std::move(name)), reader(source) {}

    std::string name;
    ArchiveReader reader;
  };

  void AddPath(const std::string& path);
  // Moves on to the next PGN or EPD text, in this archive or the next file. False at the end.
  bool OpenNextText();
  void OpenMember(std::string member);
  void CloseLayer();
  std::optional<chess::GameText> ReadGameText();
  // Names any fault of the open file or its layers. Returns whether there is one.
  bool CheckLayers();
  void Fail(const std::string& file, const absl::Status& cause);

  salvo::Notifier notify_;
  std::vector<std::string> inputs_;
  std::deque<std::string> unopened_;

  // zlib unpacks a gzip file first, because libarchive does not check its CRC.
  std::optional<lczero::InflatingBuffer> file_;
  std::deque<Layer> layers_;
  TextDecoder decoder_;
  std::istream text_{&decoder_};
  std::optional<chess::PgnReader> pgn_;
  std::optional<chess::EpdReader> epd_;
  // Reading one ahead shows which game is the last before a file breaks off.
  std::optional<chess::GameText> ahead_;

  int64_t total_bytes_ = 0;  // Of the files as they are stored. Negative if one is a pipe.
  int64_t closed_bytes_ = 0;
  int64_t text_bytes_ = 0;  // Of the games that have been returned.
  int64_t parsed_ = 0;
  int64_t skipped_ = 0;
  bool file_has_text_ = false;
  bool file_has_failed_ = false;
  bool named_encoding_ = false;
  absl::Status status_;
};

}  // namespace games
