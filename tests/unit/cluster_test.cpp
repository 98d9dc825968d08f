#include "judge/cluster.hpp"

#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "cluster/frames.hpp"
#include "cluster/pairs.hpp"
#include "property.hpp"
#include "report/html.hpp"

namespace ibdoctor::cluster {
namespace {

Strings numbered_hosts(size_t count) {
  Strings hosts;
  for (size_t number = 0; number < count; ++number) hosts.push_back(fmt::format("n{}", number));
  return hosts;
}

using Bandwidth = std::function<double(const std::set<std::string>& ends)>;

// Plays the rounds on a fabric in which a bandwidth of 0 means no connection.
std::vector<PairResult> played(size_t count, const Bandwidth& gbps_of) {
  std::vector<PairResult> results;
  const auto play = [&](const std::vector<Round>& rounds) {
    for (const Round& round : rounds) {
      for (const Pair& pair : round) {
        const double gbps = gbps_of({pair.near, pair.far});
        const Finding lost{.id = "peer-unreachable", .hosts = {pair.near, pair.far}};
        results.push_back(gbps > 0 ? PairResult{pair, 1, PairState::works, Speed{"", {2, 1, 1, 1}, gbps, 100}}
                                   : PairResult{.hosts = pair, .state = PairState::fails, .findings = {lost}});
      }
    }
    mark_slow(results);
  };
  play(few_rounds(numbered_hosts(count)));
  play(repeat_rounds(results));
  return results;
}

Strings blamed(const std::vector<PairResult>& results) {
  judge::ClusterSurvey survey{.pairs = results};
  for (const PairResult& result : results) {
    for (const Side side : k_sides) survey.profiles.push_back({result.hosts[side]});
  }
  return map_to(judge::judge_cluster(survey, {}).report.findings,
                [](const Finding& one) { return one.id + " " + join(one.hosts, "+"); });
}

std::multiset<std::string> messages_in(const std::string& output) {
  FrameReader reader;
  std::multiset<std::string> received;
  for (const std::string_view line : lines_of(output)) {
    for (const Packed& packed : reader.take(line)) received.insert(packed.unpack());
  }
  return received;
}

}  // namespace

RC_GTEST_PROP(Frames, MessagesSurviveSplittingAndInterleaving, (const std::vector<std::string>& texts, bool labelled)) {
  Strings streams = map_to(texts, [](const std::string& text) { return join(frames_of(text), ""); });
  std::string output = "Welcome {home}\r\n";
  while (std::ranges::any_of(streams, std::not_fn(&std::string::empty))) {
    const size_t sender = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, streams.size()));
    // Without labels, a piece shorter than a frame could belong to anybody.
    const size_t size = *rc::gen::resize(100, rc::gen::inRange<size_t>(labelled ? 1 : 300, 700));
    const std::string piece = streams[sender].substr(0, size);
    streams[sender].erase(0, size);
    for (const std::string& line : labelled ? split(piece, "\n") : Strings{})
      output += fmt::format("n{}: {}\n", sender, line);
    if (!labelled) output += piece;
  }
  RC_ASSERT(messages_in(output) == std::multiset(texts.begin(), texts.end()));
}

TEST(Frames, AnEndThatFitsByChanceCostsNoMessage) {
  const std::string first = frames_of("first").front();
  const std::string second = frames_of("second").front();
  const std::string third = frames_of("third").front();
  const std::string fourth = frames_of("fourth").front();
  // The first lacks only its brace, so the end of the second fits it too. Its own end follows the start of the third.
  const size_t brace = first.find('}');
  const std::string output = first.substr(0, brace) + second.substr(0, 100) + fourth + second.substr(100) +
                             third.substr(0, 100) + first.substr(brace) + third.substr(100);
  EXPECT_EQ(messages_in(output), (std::multiset<std::string>{"first", "second", "third", "fourth"}));
}

// Half the cuts are within a few digits of a frame's start or end, where parts fit other frames by chance.
TEST(Frames, MessagesOfAnyLengthSurviveCutsNearTheEdgesOfFrames) {
  const size_t line_size = frames_of("").front().size();
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 chance(seed);
    Strings texts(2 + chance() % 7);
    for (std::string& text : texts)
      std::generate_n(std::back_inserter(text), chance() % 1500, [&] { return static_cast<char>(chance()); });
    Strings streams = map_to(texts, [](const std::string& text) { return join(frames_of(text), ""); });
    std::string output;
    while (!streams.empty()) {
      std::string& stream = streams[chance() % streams.size()];
      const size_t near_edge = stream.size() % line_size + 2 * line_size + chance() % 25 - 12;
      const size_t size = chance() % 2 == 0 ? near_edge : line_size + chance() % 400;
      output += stream.substr(0, size);
      stream.erase(0, size);
      std::erase(streams, "");
    }
    ASSERT_TRUE(messages_in(output) == std::multiset(texts.begin(), texts.end())) << "seed " << seed;
  }
}

TEST(Frames, ABeginningThatFitsByChanceCostsNoMessage) {
  const std::string first = frames_of("first").front();
  const std::string second = frames_of("second").front();
  // The third is cut after the digit with which the second begins.
  std::string third;
  while (third.empty() || third[12] != second[1]) third = frames_of("third").front();
  const size_t cut_at = 13;
  const std::string output = first.substr(0, 1) + second.substr(0, 2) + third.substr(0, cut_at) + second.substr(2) +
                             first.substr(1) + third.substr(cut_at);
  FrameReader reader;
  Strings received;
  for (const std::string_view line : lines_of(output)) append(received, map_to(reader.take(line), &Packed::unpack));
  EXPECT_EQ(received, (Strings{"second", "first", "third"}));
}

RC_GTEST_PROP(Frames, ADamagedFrameIsNeverTaken, (const std::string& text)) {
  Strings frames = frames_of(text);
  char& digit = frames[0][*rc::gen::resize(100, rc::gen::inRange<size_t>(0, frames[0].size() - 1))];
  digit = digit == '0' ? '1' : '0';
  FrameReader reader;
  for (const std::string& frame : frames) RC_ASSERT(reader.take(frame).empty());
}

TEST(Pairs, RoundsAreDisjointAndReachEveryNode) {
  for (size_t count = 2; count < 40; ++count) {
    const auto few = few_rounds(numbered_hosts(count));
    const auto all = all_pairs(numbered_hosts(count));
    EXPECT_LE(few.size(), 3U);
    for (const auto* rounds : {&few, &all}) {
      std::set<std::set<std::string>> pairs;
      for (const Round& round : *rounds) {
        std::set<std::string> busy;
        for (const Pair& pair : round) busy.insert({pair.near, pair.far}), pairs.insert({pair.near, pair.far});
        EXPECT_EQ(busy.size(), 2 * round.size());
      }
      for (size_t number = 1; number < count; ++number)
        EXPECT_TRUE(pairs.contains({fmt::format("n{}", number - 1), fmt::format("n{}", number)}));
      EXPECT_TRUE(rounds == &few || pairs.size() == count * (count - 1) / 2);
    }
  }
}

TEST(Pairs, TheEndAtFaultIsNamed) {
  for (const size_t count : {3U, 4U, 9U, 40U}) {
    for (const std::string& bad : numbered_hosts(count))
      EXPECT_EQ(blamed(played(count, [&](const auto& ends) { return ends.contains(bad) ? 0 : 90; })),
                Strings{"peer-unreachable " + bad});
  }
  EXPECT_EQ(blamed(played(12, [](const auto& ends) { return ends.contains("n4") ? 20 : 90; })),
            Strings{"link-degraded n4"});
}

TEST(Pairs, ABadPathNamesBothEnds) {
  const std::set<std::string> path{"n2", "n3"};
  EXPECT_EQ(blamed(played(8, [&](const auto& ends) { return ends == path ? 0 : 90; })),
            Strings{"peer-unreachable n2+n3"});
  EXPECT_EQ(blamed(played(2, [](const auto&) { return 0; })), Strings{"peer-unreachable n0+n1"});
}

TEST(Pairs, OneSlowMeasurementIsNoFinding) {
  int calls = 0;
  EXPECT_EQ(blamed(played(8, [&](const auto&) { return ++calls == 2 ? 5 : 90; })), Strings{});
}

TEST(Page, TheHeatMapShowsEachPairFromBothSides) {
  judge::ClusterSurvey survey{.pairs = played(4, [](const auto& ends) { return ends.contains("n1") ? 0 : 90; })};
  survey.profiles = map_to(numbered_hosts(4), [](const std::string& host) { return assess::Profile{host}; });
  const std::string page = report::as_html(judge::judge_cluster(survey, {}));
  EXPECT_THAT(page, testing::ContainsRegex(R"(<tr><th>n1</th><td class="fails"[^>]*></td><td></td><td class="fails")"));
  EXPECT_THAT(page, testing::HasSubstr("n2 to n3: works, 90 Gb/s"));
}

}  // namespace ibdoctor::cluster
