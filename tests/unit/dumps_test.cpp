#include "fabric/dumps.hpp"

#include "judge/fabric.hpp"
#include "property.hpp"
#include "sys/file.hpp"
#include "util/error.hpp"

namespace ibdoctor::fabric {
namespace {

// Each is of one healthy fabric.
std::string any_dump() {
  const auto name = *rc::gen::element<std::string>("ibnetdiscover", "ibnetdiscover-p", "iblinkinfo", "iblinkinfo-l",
                                                   "lst", "db_csv", "ibqueryerrors", "pm");
  return sys::read_named_file(IBDOCTOR_SOURCE_DIR "/tests/dumps/" + name, 1 << 20);
}

size_t any_place_in(size_t size) {
  return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, size));
}

Findings alarms_in(const std::string& text) {
  const auto subnet = read_dumps({text});
  const Findings findings = subnet ? judge::judge_fabric(*subnet, {}).report.findings : Findings{};
  return filter(findings, [](const Finding& finding) { return finding.severity != Severity::note; });
}

}  // namespace

RC_GTEST_PROP(Dumps, ACutAnywhereRaisesNoAlarm, ()) {
  const std::string text = any_dump();
  RC_ASSERT(alarms_in(text.substr(0, any_place_in(text.size()))).empty());
}

RC_GTEST_PROP(Dumps, ALostLineIsNoMissingCable, ()) {
  Strings lines = split(any_dump(), "\n");
  lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(any_place_in(lines.size())));
  RC_ASSERT(!contains(map_to(alarms_in(join(lines, "\n")), &Finding::id), "cable-missing"));
}

RC_GTEST_PROP(Dumps, WhatIsReadFromAnyDamageCanBeSavedAndOpened, ()) {
  std::string text = any_dump();
  for (int edits = *rc::gen::inRange(1, 6); edits > 0; --edits)
    text[any_place_in(text.size())] = *rc::gen::elementOf(std::string("019af\"[], \n\xff"));
  const auto subnet = read_dumps({text});
  RC_PRE(subnet.has_value());
  const Subnet opened = from_saved_subnet(to_saved_subnet(*subnet), "saved");
  RC_ASSERT(judge::judge_fabric(opened, {}).report.conclusion == judge::judge_fabric(*subnet, {}).report.conclusion);
}

}  // namespace ibdoctor::fabric
