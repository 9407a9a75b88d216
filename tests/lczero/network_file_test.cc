#include "lczero/network_file.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <random>

#include "lczero/gzip_file.h"
#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"
#include "support/scratch_folder.h"
#include "support/status_matchers.h"

namespace lczero {
namespace {

class NetworkFileTest : public testing::Test {
 protected:
  absl::StatusOr<NetworkFile> Read(const std::string& contents) {
    return ReadNetworkFile(folder.Write("net", contents));
  }

  salvo::ScratchFolder folder;
  NetworkFile file = salvo::GenerateNetworkFile({.channels = 2});
  std::string bytes = lczero::SerializeExactly(file);
};

TEST_F(NetworkFileTest, ReadsPlainAndGzippedFilesWhateverTheirName) {
  EXPECT_EQ(Read(bytes).value().tensors, file.tensors);
  EXPECT_EQ(Read(lczero::Gzip(bytes)).value().tensors, file.tensors);
  EXPECT_TRUE(LooksLikeNetworkFile(folder.path("net")));
#ifndef _WIN32
  std::filesystem::create_symlink(folder.path("net"), folder.path("link"));
  EXPECT_TRUE(LooksLikeNetworkFile(folder.path("link")));
#endif
  EXPECT_FALSE(LooksLikeNetworkFile(folder.Write("notes", "some text")));
}

TEST_F(NetworkFileTest, NamesWhatIsWrong) {
  EXPECT_FAILS(ReadNetworkFile(folder.path("absent")), "No such file");
  EXPECT_FAILS(ReadNetworkFile(folder.path()), "directory");
  EXPECT_FAILS(Read(""), "empty");
  EXPECT_FAILS(Read("<html>Not found</html>"), "not an lc0 network");
  EXPECT_FAILS(Read("2\n0.1 0.2\n"), "text format");
  EXPECT_FAILS(Read(bytes.substr(0, bytes.size() / 2)), "truncated");
  std::string zipped = lczero::Gzip(bytes);
  EXPECT_FAILS(Read(zipped.substr(0, zipped.size() / 2)), "truncated");
  zipped[zipped.size() / 2] ^= 1;
  EXPECT_FAILS(Read(zipped), "corrupt");
  file.min_version = {0, 99, 0};
  EXPECT_FAILS(Read(lczero::SerializeExactly(file)), "lc0 0.99.0");
}

// None of these files holds what it declares, so only the declaration can have been judged.
TEST_F(NetworkFileTest, RefusesAbsurdSizesBeforeReadingThem) {
  const auto opening = [](int field, uint64_t size) {
    std::string key;
    protozero::add_varint_to_buffer(&key, field << 3 | 2);
    protozero::add_varint_to_buffer(&key, size);
    return key;
  };
  const std::string magic = bytes.substr(0, 5);
  EXPECT_FAILS(Read(magic + opening(10, uint64_t{1} << 40)), "limit of 2 GiB");
  EXPECT_FAILS(Read(magic + opening(99, uint64_t{1} << 31)), "limit of 2 GiB");
  EXPECT_FAILS(Read(magic + opening(2, 1 << 30)), "header is over 1 MiB");
  EXPECT_FAILS(Read(magic + opening(10, 1 << 30) + opening(35, 1 << 29)),
               "smolgen/weights is over");
  EXPECT_FAILS(Read(lczero::Gzip(magic + std::string(3 << 20, '\x78'))), "over a million fields");
}

TEST_F(NetworkFileTest, RefusesEveryTruncation) {
  for (size_t size = 0; size < bytes.size(); size += size < 100 ? 1 : 211) {
    absl::StatusOr<NetworkFile> parsed = ParseNetworkFile(bytes.substr(0, size));
    EXPECT_FALSE(parsed.ok() && salvo::BuildNetwork(*std::move(parsed)).ok()) << size;
  }
}

TEST_F(NetworkFileTest, SurvivesRandomDamage) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string damaged = bytes;
    // The start holds the headers, and the end the densest run of small messages.
    const size_t offset = random() % 64;
    damaged[round % 2 ? offset : bytes.size() - 1 - 2 * offset] = static_cast<char>(random());
    absl::StatusOr<NetworkFile> parsed = ParseNetworkFile(damaged);
    refused += parsed.ok() && salvo::BuildNetwork(*std::move(parsed)).ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace lczero
