#pragma once

#include <memory>

#include "sys/file.hpp"
#include "sys/tree.hpp"

struct Elf;

namespace ibdoctor::sys {

// A program or shared library, read without loading it.
class ElfFile {
 public:
  // Nothing if the file is absent or is not ELF.
  static std::optional<ElfFile> open(Tree& tree, const std::string& path);

  std::string path;  // as it was asked for
  int machine = 0;
  Strings needed;
  std::string rpath;
  std::string runpath;

  // Whether it exports or imports a symbol that starts so.
  bool mentions(std::string_view prefix) const;
  // The text of an exported character array; empty if there is none.
  std::string exported_text(std::string_view name) const;
  // The section that holds its string constants.
  std::string_view constants() const { return m_constants; }

 private:
  void read_sections();

  Descriptor m_file;
  std::shared_ptr<Elf> m_elf;
  size_t m_symbols = 0;  // the index of the section
  std::string_view m_names;
  std::string_view m_constants;
  std::uint64_t m_constants_address = 0;
};

}  // namespace ibdoctor::sys
