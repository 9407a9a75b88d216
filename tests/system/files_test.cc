#include "system/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <sstream>

#include "support/scratch_folder.h"
#include "support/status_matchers.h"

namespace salvo {
namespace {

namespace fs = std::filesystem;

class OutputFiles : public testing::Test {
 protected:
  std::string Contents(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(folder.path(name)).rdbuf();
    return text.str();
  }

  const ScratchFolder folder;
  const std::string old = folder.Write("in/old.pgn", "old");
};

TEST_F(OutputFiles, AreNoInputByAnyPath) {
  fs::create_hard_link(old, folder.path("hard"));
  for (const char* name : {"in/./old.pgn", "hard", "in/../in/old.pgn"}) {
    EXPECT_FAILS(CheckOutputs({folder.path(name)}, {old}), "it is read") << name;
  }
  EXPECT_FAILS(CheckOutputs({folder.path("new")}, {folder.path(".new.part")}), "draft");
  ASSERT_OK(CheckOutputs({folder.path("new"), "", ""}, {old, ""}));
}

TEST_F(OutputFiles, AreDistinctBeforeTheyExist) {
  for (const char* name : {"./new", "in/../new"}) {
    EXPECT_FAILS(CheckOutputs({folder.path("new"), folder.path(name)}, {}), "named twice") << name;
  }
}

TEST_F(OutputFiles, StayOutOfWhatTheNextRunReads) {
  const auto check = [&](const char* name) {
    return CheckOutputs({folder.path(name)}, {folder.path("in/")},
                        [](const fs::path& file) { return file.extension() == ".pgn"; });
  };
  EXPECT_FAILS(check("in/new.pgn"), "among the files that are read");
  ASSERT_OK(check("in/new.json"));
  ASSERT_OK(check("inside.pgn"));
}

TEST_F(OutputFiles, AppearWholeOrNotAtAll) {
  for (const bool commits : {false, true}) {
    OutputFile file;
    ASSERT_OK(file.Open(old));
    ASSERT_OK(file.Write("new "));
    ASSERT_OK(file.Write("text"));
    EXPECT_FAILS(WriteFile(old, "rival"), "another salvo");
    EXPECT_EQ(Contents("in/old.pgn"), "old");
    if (!commits) continue;
    ASSERT_OK(file.Commit());
  }
  EXPECT_EQ(Contents("in/old.pgn"), "new text");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path("in")), {}), 1);
}

#ifdef _WIN32
TEST_F(OutputFiles, AreNoInputInAnyLetterCase) {
  EXPECT_FAILS(CheckOutputs({folder.path("IN\\Old.PGN")}, {old}), "it is read");
  EXPECT_FAILS(CheckOutputs({folder.path("new"), folder.path("NEW")}, {}), "named twice");
}
#else
TEST_F(OutputFiles, AreSeenThroughSymbolicLinks) {
  fs::create_symlink("in/old.pgn", folder.path("link"));
  fs::create_directory_symlink("in", folder.path("alias"));
  fs::create_symlink("new", folder.path("dangling"));
  EXPECT_FAILS(CheckOutputs({folder.path("link")}, {old}), "it is read");
  EXPECT_FAILS(CheckOutputs({folder.path("alias/old.pgn")}, {old}), "it is read");
  EXPECT_FAILS(CheckOutputs({folder.path("new"), folder.path("dangling")}, {}), "named twice");
  ASSERT_OK(CheckOutputs({"/dev/null", "/dev/null"}, {old}));
}

TEST_F(OutputFiles, KeepTheirMode) {
  fs::permissions(old, fs::perms(0640));
  ASSERT_OK(WriteFile(old, "new"));
  EXPECT_EQ(fs::status(old).permissions(), fs::perms(0640));
}

TEST_F(OutputFiles, GoThroughLinksAndAppendToStreams) {
  fs::create_symlink("new", folder.path("dangling"));
  ASSERT_OK(WriteFile(folder.path("dangling"), "text"));
  EXPECT_EQ(Contents("new"), "text");
  const int log = open(old.c_str(), O_WRONLY | O_APPEND);
  ASSERT_OK(WriteFile("/dev/fd/" + std::to_string(log), " and new"));
  close(log);
  EXPECT_EQ(Contents("in/old.pgn"), "old and new");
  EXPECT_FAILS(WriteFile("/dev/full", "text"), "No space");
  EXPECT_FAILS(WriteFile(folder.path("in"), "text"), "Is a directory");
}
#endif

}  // namespace
}  // namespace salvo
