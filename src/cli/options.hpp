#pragma once

#include <string>

#include "util/text.hpp"

namespace ibdoctor::cli {

// Everything that the command line can say. An option means the same to every command that takes it.
struct Options {
  std::string format = "text";
  std::string root{};
  std::string from{};
  bool here = false;
  Strings stacks{};
  std::string user{};
  std::string config{};
  Strings ignore{};
  Strings signatures{};
  bool no_probe = false;
  double interval = 0;
  std::string output = "-";
  std::string fabric{};
  std::string bind = "all";
  bool dry_run = false;
  bool allow_tcp = false;
  double watch = 1;
  bool why = false;
  bool all = false;
  bool listen = false;
  bool tethered = false;
  bool agent = false;
  bool exit_code = false;
  bool ticket = false;
  bool sweep = false;
  std::string launcher{};
  Strings ports{};
  std::vector<int> gids{};
  bool framed = false;
  Strings nodes{};
  std::string host_file{};
  std::string partition{};
  std::string save{};
  int timeout = 60;
  size_t fan_out = 64;
  bool ping = false;
  bool yes = false;
  bool redact = false;
  bool apply = false;
  bool undo = false;
  bool unsafe = false;
  bool restart = false;
  bool verbose = false;
  Strings only{};
  std::string emit{};
  std::string job{};
  std::string since{};
  bool record = false;
  size_t count = 0;
  Strings dumps{};
  std::string name_map{};
  double counter_interval = 2;
  std::string mark{};
  double age = -1;
  Strings operands{};
  Strings launch_line{};  // what follows "--"
};

// Each returns the exit status, or throws an Error.
int check(const Options& options);
int explain(const Options& options);
int params(const Options& options);
int run(const Options& options);
int ps(const Options& options);
int watch(const Options& options);
int history(const Options& options);
int ping(const Options& options);
int check_cluster(const Options& options);
int check_fabric(const Options& options);
int diff(const Options& options);
int snapshot(const Options& options);
int fix(const Options& options);
int health(const Options& options);
int manual(const Options& options);
int list_rules(const Options& options);

}  // namespace ibdoctor::cli
