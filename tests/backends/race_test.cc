#include "backends/race.h"

#include <gmock/gmock.h>

#include "backends/host/serial_backend.h"

namespace salvo {
namespace {

class SleepingBackend : public SerialBackend {
 public:
  explicit SleepingBackend(int batch)
      : SerialBackend({.description = "", .network = {}, .best_batch = batch}) {}

  void Evaluate(const Query& /*query*/, Answer& /*answer*/) const override {}
  // Any batch takes as long, so the rate is in proportion to its size.
  Clock::time_point ScheduleBatch(int /*size*/) override {
    return Clock::now() + std::chrono::milliseconds(200);
  }
};

TEST(Race, TakesTheFastestThatWorksAndRemembersIt) {
  const BackendKind slow{"slow", nullptr}, broken{"broken", nullptr}, quick{"quick", nullptr};
  int made = 0;
  const auto make = [&](const BackendKind& kind) -> MadeBackend {
    ++made;
    if (&kind == &broken) return absl::InternalError("its results differ");
    return std::make_unique<SleepingBackend>(&kind == &quick ? 1000 : 1);
  };
  std::string said;
  const auto race = [&](const char* circumstances) {
    return Race(std::array{&slow, &broken, &quick}, circumstances, make,
                [&](const std::string& text) { said += text + "\n"; });
  };
  EXPECT_EQ(race("one card"), &quick);
  EXPECT_THAT(said, testing::HasSubstr(
                        "Not using broken: its results differ\nChoosing quick, the fastest"));
  EXPECT_EQ(race("one card"), &quick);
  EXPECT_EQ(made, 3);
  EXPECT_THAT(said, testing::HasSubstr("at an earlier start"));
  EXPECT_EQ(race("another card"), &quick);
  EXPECT_EQ(made, 6);
}

}  // namespace
}  // namespace salvo
