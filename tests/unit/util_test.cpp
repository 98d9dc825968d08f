#include "model/node_set.hpp"
#include "property.hpp"
#include "sys/worker.hpp"
#include "util/address.hpp"
#include "util/error.hpp"
#include "util/lists.hpp"
#include "util/version.hpp"

namespace ibdoctor {

TEST(Text, PrintableKeepsUtf8AndDropsControls) {
  EXPECT_EQ(printable("nöde · 1"), "nöde · 1");
  EXPECT_EQ(printable("a\x1b[2Jb\x07\n"), "a?[2Jb??");
  EXPECT_EQ(printable("\xc2\x9b\xff\xe0\x80\x9b"), "??????");
}

RC_GTEST_PROP(Text, PrintableHoldsNoControlAndIsStable, (const std::string& text)) {
  const std::string safe = printable(text);
  RC_ASSERT(std::ranges::none_of(safe, [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; }));
  RC_ASSERT(printable(safe) == safe);
}

RC_GTEST_PROP(Text, ShellWordReachesAProgramUnchanged, ()) {
  const auto word = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a '\"$`\\*;~^\n#=")));
  RC_ASSERT(sys::run_program({"sh", "-c", "printf %s " + shell_word(word)}, std::chrono::minutes(1)).output == word);
}

TEST(Text, Bytes) {
  EXPECT_EQ(in_bytes(65536), "64 KiB");
  EXPECT_EQ(in_bytes(1536U << 20U), "1.5 GiB");
  EXPECT_EQ(in_bytes(1000U << 10U), "1000 KiB");
}

TEST(Text, NearestOffersOnlyCloseWords) {
  EXPECT_EQ(nearest("--formt", {"--from", "--format"}), "--format");
  EXPECT_EQ(nearest("--zebra", {"--from", "--format"}), std::nullopt);
}

TEST(Version, ReadsSuffixesAndShortForms) {
  EXPECT_EQ(Version::parse("4.1.7rc1"), (Version{4, 1, 7}));
  EXPECT_EQ(Version::parse("5.14.0-362.el9"), (Version{5, 14, 0}));
  EXPECT_LT(Version::parse("1.8"), Version::parse("1.10"));
  EXPECT_EQ(Version::parse("new"), std::nullopt);
}

TEST(Address, GidsAndNetworks) {
  const Address gid = *Address::parse("0000:0000:0000:0000:0000:ffff:c000:0207");
  EXPECT_EQ(gid.text(), "192.0.2.7");
  EXPECT_TRUE(Address::parse("192.0.2.0/29")->covers(gid));
  EXPECT_FALSE(Address::parse("192.0.2.0/30")->covers(gid));
  EXPECT_TRUE(Address::parse("fe80::1")->is_link_local());
  EXPECT_FALSE(Address::parse("192.0.2.0/33"));
}

TEST(NodeSet, Expands) {
  EXPECT_EQ(expand_hosts("r[1-2]n[09-10],login"), (Strings{"login", "r1n09", "r1n10", "r2n09", "r2n10"}));
  for (const char* bad : {"n[1-", "n1]", "n[]", "n[2-1]", "n[a]", "n[1-99999999999]", "a[1-9999]b[1-9999]"})
    EXPECT_THROW(expand_hosts(bad), Error) << bad;
}

RC_GTEST_PROP(NodeSet, ExpandingUndoesFolding, ()) {
  const auto name = rc::gen::nonEmpty(
      rc::gen::resize(5, rc::gen::container<std::string>(rc::gen::elementOf(std::string("n0129-.")))));
  const auto hosts = *rc::gen::container<std::set<std::string>>(name);
  Strings again = expand_hosts(fold_hosts({hosts.begin(), hosts.end()}));
  std::ranges::sort(again);
  RC_ASSERT(again == Strings(hosts.begin(), hosts.end()));
}

TEST(NodeSet, Folds) {
  EXPECT_EQ(fold_hosts({"node09", "node07", "node08", "node12", "login", "gpu1"}), "gpu1,login,node[07-09,12]");
  EXPECT_EQ(fold_hosts({"n9", "n10", "n9"}), "n[9-10]");
  EXPECT_EQ(fold_hosts({"n1", "n02", "r1n1-ib", "r1n2-ib"}), "n[1,02],r1n[1-2]-ib");
}

}  // namespace ibdoctor
