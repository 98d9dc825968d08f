#include "logs/scanner.hpp"

#include "judge/explain.hpp"
#include "judge/scorer.hpp"
#include "logs/keywords.hpp"
#include "model/node_set.hpp"
#include "property.hpp"
#include "sys/file.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::logs {
namespace {

const Vocabulary& vocabulary() {
  static const Vocabulary k_vocabulary(built_in_signatures());
  return k_vocabulary;
}

Reading scan(std::string_view text, size_t piece = 1 << 16) {
  Scanner scanner(vocabulary());
  scanner.begin_file("log");
  for (size_t at = 0; at < text.size(); at += piece) scanner.feed(text.substr(at, piece));
  scanner.end_file();
  return scanner.reading();
}

Strings verdicts(const Reading& reading) {
  return map_to(judge::explain(reading, {}).findings, [](const Finding& finding) {
    return join({finding.id, name_of(finding.severity), name_of(finding.confidence), fold_hosts(finding.hosts),
                 finding.summary});
  });
}

std::string any_sample() {
  static const Strings k_paths = sys::Tree().files_in(IBDOCTOR_SOURCE_DIR "/tests/logs", ".log");
  return sys::read_named_file(*rc::gen::elementOf(k_paths), 1 << 20);
}

Strings rewrapped(const std::string& text, size_t width) {
  Strings lines{""};
  for (const std::string& word : split(text)) {
    if (!lines.back().empty() && lines.back().size() + word.size() >= width) lines.emplace_back();
    lines.back() += word + " ";
  }
  return lines;
}

}  // namespace

TEST(Signatures, EachRecognisesItsExampleAndNamesAnEventThatARuleExplains) {
  const Strings events = judge::known_events();
  Strings ids;
  for (const Signature& signature : vocabulary().signatures) {
    const std::string& id = signature.symptom.signature;
    EXPECT_FALSE(contains(ids, id)) << id;
    ids.push_back(id);
    EXPECT_FALSE(signature.from.empty()) << id;
    EXPECT_NO_THROW(verify_patterns(signature)) << id;
    const Strings seen = map_to(scan(signature.example).symptoms, &Symptom::signature);
    EXPECT_TRUE(contains(seen, id)) << id << " is read as " << join(seen);
    EXPECT_TRUE(signature.symptom.causes.empty()) << id;
    EXPECT_TRUE(signature.symptom.event.empty() || contains(events, signature.symptom.event)) << id;
  }
}

RC_GTEST_PROP(Scanner, FindingsSurviveTheWayALogIsSent, ()) {
  const std::string sample = any_sample();
  const auto prefix = *rc::gen::element<std::string>("", "> ", ">> > ", "\x1b[31m", "\t\xc2\xa0");
  const auto ending = *rc::gen::element<std::string>("\n", "\r\n", "\r", "\n\n", "\x1b[0m\n");
  std::string sent = std::string(*rc::gen::element<size_t>(0, 15000, 70000), '.') + "\nDear support, the job fails:\n";
  for (const std::string& line : rewrapped(sample, *rc::gen::element<size_t>(40, 72, 100000)))
    sent += fmt::format("{}{}{}", prefix, line, ending);
  RC_ASSERT(verdicts(scan(sent, *rc::gen::element<size_t>(7, 4096, 1 << 20))) == verdicts(scan(sample)));
}

RC_GTEST_PROP(Scanner, FindingsSurviveInterleavedRanks, ()) {
  const Strings lines = rewrapped(any_sample(), *rc::gen::element<size_t>(60, 100000));
  const auto prefix =
      *rc::gen::element<std::string>("{}: ", "[1,{}]<stdout>:", "[prterun-n1-7@1,{}]<stderr>: ", "> [{}] ",
                                     "2024-05-06T07:08:09.123Z stdout F [rank{}]: ");
  std::string alone;
  std::string mixed;
  std::array<size_t, 3> next{};
  for (const std::string& line : lines) alone += fmt::format(fmt::runtime(prefix), 0) + line + "\n";
  while (std::ranges::min(next) < lines.size()) {
    const size_t rank = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, next.size()));
    // The last rank has only results to print.
    if (next.at(rank) < lines.size())
      mixed += fmt::format(fmt::runtime(prefix), rank) + (rank == 2 ? "step 7 done" : lines[next.at(rank)]) + "\n";
    ++next.at(rank);
  }
  const auto causes = [](const std::string& log) {
    return map_to(judge::explain(scan(log), {}).findings, &Finding::id);
  };
  RC_ASSERT(causes(alone) == causes(join(lines, "\n")));
  RC_ASSERT(causes(mixed) == causes(alone));
}

RC_GTEST_PROP(Scanner, AMessageIsFoundDeepInALongLog, ()) {
  const Signature& signature =
      vocabulary().signatures[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, vocabulary().signatures.size()))];
  const std::string line = "step 4711 residual 0.003\n";
  const size_t lines_before = *rc::gen::resize(100, rc::gen::inRange<size_t>(3000, 90000));
  std::string log(LineFilter::k_read_in_full, ' ');
  log.append(lines_before, '\n');
  const std::string message = signature.example + "\n";
  const auto in_short = scan(message).symptoms;
  const auto in_long = scan(log + message + line, *rc::gen::element<size_t>(1000, 1 << 18)).symptoms;
  RC_ASSERT(map_to(in_long, &Symptom::signature) == map_to(in_short, &Symptom::signature));
  const auto line_of = [](const Symptom& symptom) { return *leading_number(cut(symptom.first.source, ":").second); };
  if (!in_short.empty()) RC_ASSERT(line_of(in_long[0]) == lines_before + line_of(in_short[0]));
}

TEST(Keywords, AreTheRarestWordsThatAMatchMustHold) {
  EXPECT_EQ(keywords_of(R"(ibv_reg_mr\(.*\) failed)"), Strings{"ibv_reg_mr("});
  EXPECT_EQ(keywords_of("(?:Nonexistent|unknown) port"), (Strings{"nonexistent", "unknown port"}));
  EXPECT_EQ(keywords_of("(?:optional )?[a-z)|]{2,}ports?"), Strings{"port"});
  EXPECT_EQ(keywords_of(R"(memlock|\d+)"), Strings{});
}

TEST(Scanner, RepeatedLinesKeepTheirHostsAndTheirCodes) {
  const auto completion = [](int host, int status) {
    return fmt::format(
        "n{}:7:8 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.9<4000> with error {}, opcode 0\n", host,
        status);
  };
  std::string log;
  for (int line = 0; line < 40000; ++line) log += completion(100 + line / 50, 12);
  const auto symptoms = scan(log + completion(100, 10)).symptoms;
  ASSERT_EQ(symptoms.size(), 2);
  EXPECT_EQ(symptoms[0].count, 40000);
  EXPECT_EQ(fold_hosts(symptoms[0].hosts), "n[100-899]");
  EXPECT_EQ(symptoms[1].first.source, "log:40001");
}

RC_GTEST_PROP(Scanner, NoiseGivesNoFinding, (const std::string& noise)) {
  RC_ASSERT(verdicts(scan("step 1\n" + noise)).empty());
}

TEST(Scanner, CountsAMessageOnceWhereverABatchEnds) {
  std::string log;
  for (int rank = 0; rank < 3000; ++rank)
    log += fmt::format("[n{}:77:0] cm_iface.c:309 UCX ERROR ib_cm_open_device() failed\n", rank % 100);
  const Reading reading = scan("start\n" + log);
  ASSERT_EQ(reading.symptoms.size(), 1);
  EXPECT_EQ(reading.symptoms[0].count, 3000);
  EXPECT_EQ(reading.symptoms[0].first.source, "log:2");
  EXPECT_EQ(fold_hosts(reading.symptoms[0].hosts), "n[0-99]");
}

}  // namespace ibdoctor::logs
