#include "sys/worker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include <gtest/gtest.h>

namespace ibdoctor::sys {

TEST(Worker, ACrashNamesItsStepAndSparesTheOthers) {
  const Work crash = [](const Announce& announce) {
    announce("open");
    return std::to_string(raise(SIGKILL));
  };
  const auto outcomes =
      isolate({crash, [](const Announce&) { return std::string(1 << 20, 'x'); }}, std::chrono::minutes(1));
  EXPECT_EQ(outcomes[0].ending, Ending::crashed);
  EXPECT_EQ(outcomes[0].last_step, "open");
  EXPECT_EQ(outcomes[1].output.size(), 1 << 20);
}

TEST(Worker, AHangIsAbandoned) {
  const Work hang = [](const Announce&) { return std::to_string(pause()); };
  EXPECT_EQ(isolate({hang}, std::chrono::milliseconds(10))[0].ending, Ending::hung);
}

TEST(Worker, HoldsNoneOfOurDescriptors) {
  const int ours = fcntl(STDOUT_FILENO, F_DUPFD, 50);
  const Work look = [&](const Announce&) { return std::to_string(fcntl(ours, F_GETFD)); };
  EXPECT_EQ(isolate({look}, std::chrono::minutes(1))[0].output, "-1");
  close(ours);
}

}  // namespace ibdoctor::sys
