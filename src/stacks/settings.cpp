#include "stacks/settings.hpp"

#include <fmt/format.h>

#include "model/variables.hpp"

namespace ibdoctor::stacks {

Settings::Settings(const Node& node) {
  for (const Setting& setting : node.launch_settings) add_weaker(setting);
  for (const auto& [name, value] : node.subject.environment) {
    if (is_stack_variable(name)) add_weaker({name, value, std::string(k_from_environment)});
  }
}

void Settings::add_weaker(Setting setting) {
  if (setting.name.starts_with(k_mca_prefix)) setting.name.erase(0, k_mca_prefix.size());
  if (Resolved* stronger = named(m_resolved, setting.name)) {
    stronger->overrides.push_back(setting);
  } else {
    m_resolved.push_back({setting});
  }
}

std::optional<Setting> Settings::find(std::string_view name) const {
  const Setting* found = named(m_resolved, name);
  return found != nullptr && !found->value.empty() ? std::optional(*found) : std::nullopt;
}

std::string Settings::value(std::string_view name, std::string_view fallback) const {
  const auto found = find(name);
  return found ? found->value : std::string(fallback);
}

bool Settings::enabled(std::string_view name) const {
  const std::string text = lower(value(name));
  return leading_number<long>(text).value_or(0) != 0 || is_one_of(text, {"true", "t", "enabled", "yes", "y", "on"});
}

std::string variable_for(std::string_view name) {
  const bool is_mca = !name.empty() && std::islower(static_cast<unsigned char>(name.front())) != 0;
  return fmt::format("{}{}", is_mca ? k_mca_prefix : "", name);
}

SetVariable set(std::string_view name, std::string value) {
  return {variable_for(name), std::move(value)};
}

Evidence seen(const Setting& setting) {
  return {fmt::format("{} = {}", setting.name, setting.value), setting.source};
}

Fix change(const Setting& setting, const std::optional<std::string>& value) {
  if (setting.source == k_from_environment) return {SetVariable{variable_for(setting.name), value}};
  // A launch line beats any variable, so it has to be edited.
  return {ByHand{value ? fmt::format("where the job sets {}, set it to {}", setting.name, shell_word(*value))
                       : fmt::format("where the job sets {}, remove that setting", setting.name)}};
}

NameList NameList::parse(std::string_view text) {
  return {split(trim(text, "^"), ","), text.empty() || text.starts_with('^')};
}

}  // namespace ibdoctor::stacks
