#include "cli/fabric.hpp"

#include <filesystem>

#include "cli/common.hpp"
#include "fabric/discovery.hpp"
#include "fabric/dumps.hpp"
#include "judge/fabric.hpp"
#include "report/fabric.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/monitoring.hpp"
#include "sys/stream.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

// ibdiagnet writes a folder, of whose files these hold the fabric.
Strings dumps_in(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_directory(path, absent)) return {path};
  return filter(sys::Tree().files_in(path), [](const std::string& file) {
    const std::string name = base_name(file);
    return !name.ends_with(".json") &&
           std::ranges::any_of(Names{".lst", ".db_csv", ".pm", "ibnetdiscover", "iblinkinfo", "ibqueryerrors"},
                               [&](std::string_view part) { return has(name, part); });
  });
}

std::string text_of_dump(const std::string& path, Strings& damage) {
  std::string text;
  const bool is_whole = sys::read_stream(path, [&](std::string_view piece) {
    if (text.append(piece).size() > fabric::k_largest_dump)
      throw Error("{} is larger than the limit of {}", path, in_bytes(fabric::k_largest_dump));
  });
  if (!is_whole) damage.push_back(path + " ends in the middle of its packed data");
  return std::string(utf8_text(text, path));
}

void apply_names(const std::string& path, Subnet& subnet) {
  constexpr size_t k_largest_map = size_t{64} << 20U;
  if (!path.empty()) fabric::apply_name_map(sys::read_named_file(path, k_largest_map), path, subnet);
}

}  // namespace

std::optional<Subnet> subnet_in(const Strings& paths, const Options& options) {
  Strings files;
  for (const std::string& path : paths) append(files, dumps_in(path));
  Strings damage;
  Strings foreign;
  Strings texts;
  std::optional<Subnet> subnet;
  for (const std::string& file : files) {
    const std::string& text = texts.emplace_back(text_of_dump(file, damage));
    if (!is_saved_subnet(text) && !fabric::may_hold_dump(text) && !has(text, " ports checked")) foreign.push_back(file);
    if (!is_saved_subnet(text)) continue;
    if (files.size() > 1)
      throw Error("{} is a whole saved fabric, so no other file goes with it; 'ibdoctor diff' compares two", file);
    subnet = from_saved_subnet(text, file);
  }
  if (!subnet) subnet = fabric::read_dumps({texts.begin(), texts.end()});
  if (!subnet) return std::nullopt;
  if (!foreign.empty()) subnet->remarks.push_back(fmt::format("No dump was found in {}.", in_words(foreign)));
  if (!damage.empty()) subnet->completeness = Completeness::partial;
  append(subnet->damage, damage);
  apply_names(options.name_map, *subnet);
  return subnet;
}

Subnet live_subnet(const Options& options) {
  const auto [adapter, number] = cut(options.ports.empty() ? std::string_view() : options.ports.front(), ":");
  if (!number.empty() && !is_digits(number))
    throw Error("--port takes an adapter or a port, such as mlx5_0 or mlx5_0:1");
  std::optional<verbs::DatagramPort> port;
  try {
    port.emplace(std::string(adapter), leading_number<int>(number).value_or(0));
  } catch (const Error& error) {
    throw Error(
        "{}. On a host of the fabric, an administrator can run 'sudo ibdoctor fabric --save fabric.json', and anybody "
        "can judge that file with --from",
        error.what());
  }
  Subnet subnet = fabric::discover(*port);
  fabric::read_counters(*port, std::chrono::duration<double>(options.counter_interval), subnet);
  const Strings usual_maps{"/etc/rdma/ib-node-name-map", "/etc/infiniband-diags/ib-node-name-map"};
  const std::string* usual =
      first_where(usual_maps, [](const std::string& path) { return access(path.c_str(), R_OK) == 0; });
  apply_names(options.name_map.empty() && usual != nullptr ? *usual : options.name_map, subnet);
  return subnet;
}

void name_switch_ports(const Host& host, Report& report) {
  judge::name_far_ends(
      host,
      [](PortRef own) -> std::optional<Neighbour> {
        try {
          verbs::DatagramPort port(own.adapter->name, own->number);
          return fabric::neighbour_of(port, own->number);
        } catch (const Error&) {
          return std::nullopt;  // most users have no access, and the finding stands without it
        }
      },
      report);
}

int check_fabric(const Options& options) {
  const Strings& files = options.dumps;
  const std::string source = files == Strings{"-"} ? "standard input" : in_words(files);
  sys::Tree tree;
  const Strings ignored = ignored_rules(options, collect::site_of(tree, options.config, collect::host_name(tree)));
  const auto subnet = files.empty() ? live_subnet(options) : subnet_in(files, options);
  if (!subnet)
    throw Error("{} holds no output of ibnetdiscover, iblinkinfo, ibqueryerrors or ibdiagnet, and no saved fabric",
                source);
  if (!options.save.empty()) sys::write_named_file(options.save, to_saved_subnet(*subnet));
  FabricReport fabric = judge::judge_fabric(*subnet, ignored);
  add_site_remarks(fabric.report);
  const std::string damage = fmt::format("{} is damaged or cut off: {}", source, join(subnet->damage, "; "));
  if (options.format == "slurm") {
    if (!fabric.is_whole)
      throw Error("{}", subnet->damage.empty() ? "topology.conf needs all of the fabric's cables" : damage);
    if (fabric.hosts.empty()) throw Error("no adapter has a host's name; --node-name-map gives names");
    print(report::as_topology(fabric));
  } else {
    print(options.format == "json"         ? report::as_json(fabric)
          : options.format == "html"       ? report::as_html(fabric)
          : options.format == "prometheus" ? report::as_prometheus(fabric)
                                           : report::as_text(fabric, colour_of_output()));
  }
  // A part of a dump that shows no fault is no all-clear.
  if (status_of(fabric.report) == 0 && !subnet->damage.empty()) throw Error("{}", damage);
  return status_of(fabric.report);
}

}  // namespace ibdoctor::cli
