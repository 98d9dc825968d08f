#include "rules/explain.hpp"

#include <unistd.h>

#include "cli/common.hpp"
#include "logs/scanner.hpp"
#include "stacks/predict.hpp"
#include "sys/stream.hpp"

namespace ibdoctor::cli {

int explain(const Options& options) {
  const bool has_node = options.here || !options.root.empty() || !options.from.empty();
  const auto node = has_node ? std::optional(load_node(options)) : std::nullopt;
  const Site site = node ? node->site : options.config.empty() ? Site{} : collect::read_site_file(options.config, "");
  const Strings ignored = ignored_rules(options, site);
  if (options.operands.empty() && isatty(STDIN_FILENO) != 0) fmt::print(stderr, "Paste the log, then press Ctrl-D.\n");

  logs::Scanner scanner(logs::built_in_signatures());
  for (const std::string& path : options.operands.empty() ? Strings{"-"} : options.operands) {
    scanner.begin_file(path == "-" ? "standard input" : path);
    sys::read_stream(path, [&](std::string_view piece) { scanner.feed(piece); });
    scanner.end_file();
  }
  Reading reading = scanner.reading();
  if (!options.stacks.empty()) reading.stacks = stacks::assumed_stacks(options.stacks);
  return deliver(rules::explain(reading, node, ignored), options);
}

}  // namespace ibdoctor::cli
