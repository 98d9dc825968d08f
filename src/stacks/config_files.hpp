#pragma once

#include "stacks/settings.hpp"

namespace ibdoctor::stacks {

struct ConfigFile {
  std::string path{};
  Layer layer{};
  std::vector<Setting> (*parse)(std::string_view text, const std::string& path) = nullptr;
};

// What the paths of configuration files depend on. Empty if unknown.
struct Places {
  std::string home{};
  std::string working{};
};

// The files that a stack reads its settings from, the strongest first. They need not exist.
std::vector<ConfigFile> config_files(const Stack& stack, const Settings& settings, const Places& places);

}  // namespace ibdoctor::stacks
