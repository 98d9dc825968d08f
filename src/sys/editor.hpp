#pragma once

#include <string>
#include <string_view>

#include "sys/file.hpp"

namespace ibdoctor::sys {

// Changes files of the live host, or of a tree, and keeps other editors of the same one waiting for as long as it
// exists. It follows no link, so paths come from `Tree::resolve`. A change is on disk when its call returns, and a
// failure throws an Error.
class Editor {
 public:
  // An empty root is the live host.
  explicit Editor(const std::string& root);

  // All at once. A file that exists keeps its mode, owner and extended attributes.
  void write(const std::string& path, std::string_view text, unsigned mode_if_new) const;
  // The same, but in place if the disk has no room for a second copy.
  void restore(const std::string& path, std::string_view text) const;
  void make_folder(const std::string& path) const;
  void set_mode(const std::string& path, unsigned mode) const;

  // These three do nothing if there is no such thing.
  void remove(const std::string& path) const;
  void remove_draft(const std::string& path) const;  // what an interrupted `write` left
  void remove_folder_if_empty(const std::string& path) const;

 private:
  Descriptor folder_of(const std::string& path) const;
  int try_write(const std::string& path, std::string_view text, unsigned mode_if_new) const;

  Descriptor m_root;
  Descriptor m_lock;
};

}  // namespace ibdoctor::sys
