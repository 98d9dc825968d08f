#include "report/page/parts.hpp"

#include <nlohmann/json.hpp>

#include "model/node_set.hpp"
#include "report/blocks.hpp"
#include "report/page/script.hpp"
#include "report/page/style.hpp"
#include "report/steps.hpp"

namespace ibdoctor::report {
namespace {

constexpr size_t k_most_named_tiles = 256;
constexpr size_t k_most_letters_in_a_line = 24;

// Each node's findings and ports, for the script. Texts that many nodes share are listed once.
Html node_data(const std::vector<NodeRow>& nodes, const Strings& port_columns) {
  std::map<std::string_view, size_t> numbers;
  nlohmann::json texts = nlohmann::json::array();
  const auto number_of = [&](const std::string& text) {
    const auto [entry, is_new] = numbers.try_emplace(text, numbers.size());
    if (is_new) texts.push_back(printable(text));
    return entry->second;
  };
  nlohmann::json rows = nlohmann::json::array();
  for (const NodeRow& node : nodes) {
    std::vector<size_t> findings = node.findings;
    append(findings, node.notes);
    std::vector<size_t> cells;
    for (const Strings& port : node.ports) {
      for (const std::string& cell : port) cells.push_back(number_of(cell));
    }
    rows.push_back(nlohmann::json::array({findings, cells}));
  }
  // Inside a script element, only "<" can end the data.
  std::string data;
  for (const char letter : nlohmann::json{{"columns", port_columns}, {"texts", texts}, {"nodes", rows}}.dump())
    letter == '<' ? data.append("\\u003c") : data.append(1, letter);
  return {R"(<script type="application/json" id="node-data">)" + data + "</script>"};
}

Html entry(std::string_view label, const Html& content) {
  return content.text.empty() ? Html{} : markup("<dt>{}</dt><dd>{}</dd>", label, content);
}

Html plain_lines(const Strings& lines) {
  return each(lines, [](const std::string& line) { return line.empty() ? Html{} : markup("<p>{}</p>", line); });
}

// The lines to type are those that the text report indents.
Html fix_markup(const Fix& fix) {
  return each(fix_lines(fix), [](const std::string& line) {
    return line.starts_with("  ") ? copyable(std::string(trim(line))) : markup("<p>{}</p>", line);
  });
}

}  // namespace

Html copyable(const std::string& line) {
  return markup(R"(<div class="line"><pre>{}</pre><button type="button" class="copy">Copy</button></div>)", line);
}

Html tiles(const Strings& labels, std::string_view id, const Html& content) {
  const size_t letters = std::ranges::max(labels, {}, &std::string::size).size();
  return markup(R"(<div id="{}" class="map {}" style="--letters: {}">{}</div>)", id,
                labels.size() > k_most_named_tiles ? "dense" : "", std::min(letters, k_most_letters_in_a_line),
                content);
}

Html node_map(std::string_view title, const std::vector<NodeRow>& nodes, const Findings& findings,
              const Strings& port_columns) {
  if (nodes.empty()) return {};
  const auto tile = [&](const NodeRow& node) {
    const Strings ids = map_to(node.findings, [&](size_t index) { return findings[index].id; });
    return markup(R"(<a class="{}" title="{}: {}"{}>{}</a>)", name_of(node.state), node.host,
                  ids.empty() ? name_of(node.state) : join(ids),
                  ids.empty() ? Html{} : markup(R"( href="#finding{}")", node.findings.front()), node.host);
  };
  const auto key = [&](const std::string& state) {
    const auto count = std::ranges::count(nodes, *from_name<NodeState>(state), &NodeRow::state);
    return count == 0 ? Html{} : markup(R"(<span class="key {0}">{1} {0}</span> )", state, count);
  };
  return markup(
      R"(<h2>{}</h2><p class="keys">{}<input id="find" type="search" placeholder="Find a node, or cn[01-08]" aria-label="Find a node or a node set"></p>
<pre id="found" aria-live="polite"></pre><div>{}<p class="hint">Choose a node to see its ports and findings. The arrow keys move among them, and Esc closes the view.</p>
<section id="node" hidden aria-live="polite"></section></div>{})",
      title, each(all_names<NodeState>(), key), tiles(map_to(nodes, &NodeRow::host), "nodes", each(nodes, tile)),
      node_data(nodes, port_columns));
}

Html finding_section(const Findings& findings) {
  const auto article = [&](const Finding& finding) {
    if (!finding.caused_by.empty()) return Html{};
    const bool is_certain = finding.confidence == Confidence::certain;
    Html entries = entry("on", finding.hosts.empty() ? Html{} : copyable(fold_hosts(finding.hosts)));
    entries += entry("seen", plain_lines(map_to(finding.evidence, evidence_line)));
    entries += entry("effect", plain_lines({finding.effect}));
    entries += entry("verify", plain_lines({is_certain ? "" : finding.confirm}));
    entries += entry("fix", fix_markup(finding.fix));
    return markup(
        "<article id=\"finding{0}\" class=\"{1}\" tabindex=\"-1\"><h3>{1}[{2}]: {3}{4}</h3><dl>{5}</dl></article>\n",
        &finding - findings.data(), name_of(finding.severity), finding.id,
        is_certain ? "" : name_of(finding.confidence) + ": ", finding.summary, entries);
  };
  return findings.empty() ? Html{} : markup("<h2>Findings</h2>{}", each(findings, article));
}

Html table_section(std::string_view title, const std::vector<Strings>& rows) {
  const auto row_of = [&](const Strings& row) {
    const auto cell = [&](const std::string& text) {
      return markup("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", text);
    };
    return markup("<tr>{}</tr>\n", each(row, cell));
  };
  if (rows.size() < 2) return {};
  return markup(
      R"(<h2>{0}</h2><div class="scroll" tabindex="0" role="region" aria-label="{0}"><table class="rows">{1}</table></div>)",
      title, each(rows, row_of));
}

std::string whole_page(const PageHead& head, const Report& report, const Html& body) {
  const auto moment = [](double time) { return markup(R"(<time datetime="{0}">{0}</time>)", utc_time(time)); };
  Html times = markup("Page made {}.", moment(time_now()));
  if (head.seen) {
    const bool is_spread = head.seen->to - head.seen->from > k_seconds_per_hour;
    times += markup(" Facts read {}{}.", is_spread ? markup("from {} to ", moment(head.seen->from)) : Html{},
                    moment(head.seen->to));
  }
  return markup(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style></head>
<body><main><h1>{0}</h1><div id="verdict" class="{2}"><strong>{3}</strong><p>Verdict: {4}</p></div><p class="hint">{5}</p>
{6}{7}</main><script>{8}</script></body></html>
)",
                join(head.heading, " · "), Html{std::string(k_page_style)},
                report.worst() == Severity::error ? "error"
                : head.is_alarm                   ? "warning"
                                                  : "healthy",
                head.summary, report.conclusion, times, body,
                report.remarks.empty() ? Html{} : markup("<h2>Remarks</h2>{}", plain_lines(report.remarks)),
                Html{std::string(k_page_script)})
      .text;
}

}  // namespace ibdoctor::report
