#pragma once

#include <memory>
#include <set>
#include <unordered_map>

#include "model/subnet.hpp"

namespace ibdoctor::fabric {

// A subnet that one format's lines are building.
class Draft {
 public:
  // Adds the device if the key is new. What is known of it already stays.
  size_t device(std::uint64_t key, const Device& seen);
  std::optional<size_t> find(std::uint64_t key) const;
  // A line says that `near` leads to `far`. If that adapter's port is taken, a second adapter has the same GUID.
  Jack link(Jack near, Jack far, LinkRate rate);
  // For a format that lists each cable from both ends, a cable with one mention shows that lines are missing.
  size_t one_sided_links() const;
  size_t links() const;

  void note_damage(const std::string& what);
  // Once all lines are in.
  void require_both_ends(std::string_view tool);

  Subnet subnet;

 private:
  std::unordered_map<std::uint64_t, size_t> m_by_key;
  std::set<Jack> m_listed;
};

// A reader of one tool's output. Its lines come without colours, quoting marks and the blanks around them.
class Format {
 public:
  enum class Fit { foreign, taken, cut };

  virtual ~Format() = default;
  // `cut` is for a line that begins like one of its own, and may go on in the next.
  virtual Fit take(std::string_view line) = 0;
  virtual Subnet finish() = 0;

  Draft draft;
};

std::unique_ptr<Format> topology_format();    // ibnetdiscover
std::unique_ptr<Format> port_list_format();   // ibnetdiscover -p
std::unique_ptr<Format> link_info_format();   // iblinkinfo
std::unique_ptr<Format> error_list_format();  // ibqueryerrors
std::unique_ptr<Format> lst_format();
std::unique_ptr<Format> database_format();  // db_csv
std::unique_ptr<Format> pm_format();

std::uint64_t hex_in(std::string_view text);
// 0 if it is none that a port can have.
int port_number(std::string_view text, int base = 10);
LaneSpeed speed_named(std::string_view name);
// From a lane's rate, as "25.78125" or "25".
LaneSpeed speed_of_lane(std::string_view gbps);
// Keeps a counter that says something about a link, under its name in sysfs. Of two for the same, the larger counts.
void add_counter(Counters& counters, std::string_view name, std::uint64_t count);

}  // namespace ibdoctor::fabric
