#pragma once

#include "cluster/frames.hpp"
#include "cluster/launcher.hpp"

namespace ibdoctor::cluster {

using Tell = std::function<void(const std::string& progress)>;

// What a node sends: who it is, and then the text.
void answer(const std::string& host, std::string_view text);
std::string text_of(const Packed& answer);

struct Gathered {
  std::map<std::string, Packed> answers{};  // by the name that was asked for
  std::vector<Silence> silences{};
};

// Runs `ibdoctor ARGUMENTS` on all hosts at once. Those that stay silent are tried again in ever smaller groups, since
// most launchers give up on all for the sake of one. With no hosts, it takes whichever the launcher reaches.
Gathered gather(Launcher& launcher, const Strings& hosts, const Strings& arguments, const Tell& tell);

// Programs that stay on their nodes after they have answered. They end with this.
struct Stay {
  std::vector<std::unique_ptr<sys::Program>> programs{};
  std::map<std::string, Packed> answers{};
};

// As few launches as the launcher allows, and none is repeated.
Stay start_everywhere(const Launcher& launcher, const Strings& hosts, const Strings& arguments);

// One line for each reason.
Strings remarks_on(const std::vector<Silence>& silences);

}  // namespace ibdoctor::cluster
