#include "model/snapshot.hpp"

#include <nlohmann/json.hpp>

#include "util/error.hpp"

// The member names below are the stored format: add to them, and never rename or remove one.
namespace ibdoctor {
namespace {

using Json = nlohmann::ordered_json;

constexpr int k_deepest_nesting = 32;

#define IBDOCTOR_VISIT(member) visit(#member, value.member);
#define IBDOCTOR_STORED(Type, ...)                                         \
  template <typename Value, typename Visit>                                \
    requires std::same_as<std::remove_const_t<Value>, Type>                \
  void for_members(Value& value, Visit visit) {                            \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IBDOCTOR_VISIT, __VA_ARGS__)) \
  }

IBDOCTOR_STORED(Probe, step, ending, error, detail)
IBDOCTOR_STORED(Card, address, id, driver, infiniband)
IBDOCTOR_STORED(Site, source, ignore, fabric, rate, active_ports, mtu, variables, variables_by_adapter)
IBDOCTOR_STORED(RegistrationTable, module, entries, bytes_per_entry)
IBDOCTOR_STORED(Gpu, peer_memory, open_driver)
IBDOCTOR_STORED(SharedMemory, writable, size, free, ptrace_scope)
IBDOCTOR_STORED(Gid, index, value, roce_version, interface)
IBDOCTOR_STORED(Port, number, state, physical_state, link, gbps, lanes, lid, sm_lid, gids, pkeys, counters, rises, mtu,
                probe, interfaces)
IBDOCTOR_STORED(PciLink, lanes, gigatransfers)
IBDOCTOR_STORED(Pci, address, numa_node, current, capable, virtual_function)
IBDOCTOR_STORED(Adapter, name, source, driver, model, board_id, firmware, guid, iwarp, verbs_node, pci, ports)
IBDOCTOR_STORED(Interface, name, ipoib, up, mtu, addresses)
IBDOCTOR_STORED(Limit, soft, hard)
IBDOCTOR_STORED(Process, pid, name, unit, memlock)
IBDOCTOR_STORED(Subject, kind, user, uid, groups, memlock, memlock_source, may_lock_any, unit, ancestors, container,
                scheduler, job, numa_nodes, environment)
IBDOCTOR_STORED(Evidence, text, source)
IBDOCTOR_STORED(DeviceNode, name, path, mode, owner, group, access)
IBDOCTOR_STORED(Modules, loaded, installed, blocked)
IBDOCTOR_STORED(Provider, name, library)
IBDOCTOR_STORED(VerbsLibrary, path, providers, abi)
IBDOCTOR_STORED(LoginLimit, domain, type, bytes, source)
IBDOCTOR_STORED(System, kernel, distribution, distribution_ids, systemd, memory, modules, verbs, udev_rules,
                login_limits, daemons, scheduler, slurm_propagates_memlock, packages, registration_table, gpu,
                shared_memory)
IBDOCTOR_STORED(Stack, kind, version, source, components, library, config_folder, confirmed_names)
IBDOCTOR_STORED(Setting, name, value, source, layer)
IBDOCTOR_STORED(Launch, launcher, source, program, pmi, remote, forwarded)
IBDOCTOR_STORED(Gap, path, error, timed_out)
IBDOCTOR_STORED(Node, host, origin, adapters, other_fabrics, interfaces, device_nodes, subject, system, stacks,
                launch_settings, file_settings, launch, gaps, idle_cards, site)

template <typename Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <typename Value>
concept List = std::same_as<Value, std::vector<typename Value::value_type>>;
template <typename Value>
concept Map = requires { typename Value::mapped_type; };
template <typename Value>
concept Plain = std::is_arithmetic_v<Value> || std::same_as<Value, std::string>;

// Tools that hold JSON numbers as doubles would change the number that stands for "no limit".
constexpr std::string_view k_unlimited_word = "unlimited";

template <typename Value>
Json encode(const Value& value) {
  if constexpr (std::same_as<Value, std::uint64_t>) {
    return value == k_unlimited ? Json(k_unlimited_word) : Json(value);
  } else if constexpr (Plain<Value>) {
    return value;
  } else if constexpr (NamedEnum<Value>) {
    return name_of(value);
  } else if constexpr (Optional<Value>) {
    return value ? encode(*value) : Json();
  } else if constexpr (List<Value>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(encode(element));
    return list;
  } else {
    Json object = Json::object();
    const auto add = [&](const auto& key, const auto& member) { object[fmt::to_string(key)] = encode(member); };
    if constexpr (Map<Value>) {
      for (const auto& [key, member] : value) add(key, member);
    } else {
      for_members(value, add);
    }
    return object;
  }
}

// A member that is missing keeps its default, so that older snapshots open.
template <typename Value>
void decode(const Json& json, Value& value) {
  if constexpr (std::same_as<Value, std::uint64_t>) {
    value = json == k_unlimited_word ? k_unlimited : json.get<Value>();
  } else if constexpr (Plain<Value>) {
    json.get_to(value);
  } else if constexpr (NamedEnum<Value>) {
    const auto known = from_name<Value>(json.get_ref<const std::string&>());
    if (!known) throw Error("unknown value {}", json.dump());
    value = *known;
  } else if constexpr (Optional<Value>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (List<Value>) {
    for (const Json& element : json.get_ref<const Json::array_t&>()) decode(element, value.emplace_back());
  } else if constexpr (Map<Value>) {
    for (const auto& [key, member] : json.get_ref<const Json::object_t&>()) {
      if constexpr (std::same_as<typename Value::key_type, int>) {
        decode(member, value[Json::parse(key).template get<int>()]);
      } else {
        decode(member, value[key]);
      }
    }
  } else {
    const auto& object = json.get_ref<const Json::object_t&>();
    for_members(value, [&](const char* key, auto& member) {
      if (const auto found = object.find(key); found != object.end()) decode(found->second, member);
    });
  }
}

bool refuse_deep_nesting(int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
  if (depth > k_deepest_nesting) throw Error("nested deeper than {} levels", k_deepest_nesting);
  return true;
}

// Job output and mail put lines before and after the document.
std::string_view document_in(std::string_view text) {
  const size_t schema = text.find("\"schema\"");
  const size_t line = text.rfind("\n{", schema);
  text.remove_prefix(std::min(line == std::string_view::npos ? text.find('{') : line + 1, text.size()));
  const size_t last_line = text.find("\n}");
  return text.substr(0, last_line == std::string_view::npos ? text.rfind('}') + 1 : last_line + 2);
}

}  // namespace

std::string to_snapshot(const Node& node) {
  const Json document{{"schema", k_snapshot_schema}, {"ibdoctor", IBDOCTOR_VERSION}, {"node", encode(node)}};
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Node from_snapshot(std::string_view text, std::string_view name) {
  if (trim(text).empty()) throw Error("{} is empty", name);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) throw Error("{} is UTF-16; save it as UTF-8", name);
  if (!has(text, "\"schema\"")) throw Error("{} is not a snapshot; 'ibdoctor snapshot' makes one", name);
  Node node;
  int schema = 0;
  try {
    const Json document = Json::parse(document_in(text), refuse_deep_nesting);
    schema = document.at("schema").get<int>();
    if (schema < 1 || document.contains("findings"))
      throw Error("it holds no node's facts; a report is not a snapshot");
    if (schema <= k_snapshot_schema) decode(document.at("node"), node);
  } catch (const std::exception& error) {
    const std::string_view what = error.what();
    throw Error("{} is a damaged snapshot: {}", name, what.starts_with('[') ? cut(what, "] ").second : what);
  }
  if (schema > k_snapshot_schema) {
    throw Error("{} has schema {}, from a newer ibdoctor; this one reads up to {}", name, schema, k_snapshot_schema);
  }
  return node;
}

}  // namespace ibdoctor
