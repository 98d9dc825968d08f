#include "logs/scanner.hpp"

#include "model/node_set.hpp"
#include "property.hpp"
#include "rules/catalog.hpp"
#include "rules/explain.hpp"
#include "sys/file.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::logs {
namespace {

const std::vector<Signature>& signatures() {
  static const auto k_signatures = built_in_signatures();
  return k_signatures;
}

Reading scan(std::string_view text, size_t piece = 1 << 16) {
  Scanner scanner(signatures());
  scanner.begin_file("log");
  for (size_t at = 0; at < text.size(); at += piece) scanner.feed(text.substr(at, piece));
  scanner.end_file();
  return scanner.reading();
}

Strings verdicts(const Reading& reading) {
  return map_to(rules::explain(reading, std::nullopt).findings, [](const Finding& finding) {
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

TEST(Signatures, EachRecognisesItsExampleAndNamesRulesThatReadLogs) {
  Strings ids;
  for (const Signature& signature : signatures()) {
    const std::string& id = signature.symptom.signature;
    EXPECT_FALSE(contains(ids, id)) << id;
    ids.push_back(id);
    EXPECT_FALSE(signature.from.empty()) << id;
    EXPECT_TRUE(contains(map_to(scan(signature.example).symptoms, &Symptom::signature), id)) << id;
    for (const Cause& cause : signature.symptom.causes) {
      const rules::Rule* rule = rules::find_rule(cause.rule);
      EXPECT_TRUE(rule != nullptr && rule->suspect != nullptr) << id << ": " << cause.rule;
    }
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
