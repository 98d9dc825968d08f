#pragma once

#include "model/cluster.hpp"
#include "report/page/markup.hpp"

// What the pages of `cluster` and `fabric` share.
namespace ibdoctor::report {

// A line to type, with a button that copies it.
Html copyable(const std::string& line);
// All tiles are as wide as the longest label, so that they form columns.
Html tiles(const Strings& labels, std::string_view id, const Html& content);
// The tiles, their key, the search box, and each node's own view.
Html node_map(std::string_view title, const std::vector<NodeRow>& nodes, const Findings& findings,
              const Strings& port_columns);
Html finding_section(const Findings& findings);
// The first row holds the headings. Nothing if there is no other.
Html table_section(std::string_view title, const std::vector<Strings>& rows);

struct PageHead {
  Strings heading{};
  std::string summary{};  // such as "9 of 160 nodes are bad"
  bool is_alarm = false;
  std::optional<Period> seen{};  // when the facts were read
};

std::string whole_page(const PageHead& head, const Report& report, const Html& body);

}  // namespace ibdoctor::report
