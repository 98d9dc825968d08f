#pragma once

#include "logs/pastes.hpp"
#include "logs/symptoms.hpp"

namespace ibdoctor::logs {

// Reads logs as a stream. Each speaker's lines are joined into running text, so that it makes no difference where a
// message was wrapped, or whether its line ends survived.
class Scanner {
 public:
  explicit Scanner(std::vector<Signature> signatures);

  void begin_file(const std::string& name);
  // Throws an Error if the file turns out to be no text.
  void feed(std::string_view bytes);
  // Throws an Error if the file held nothing.
  void end_file();

  Reading reading() const;

 private:
  struct Speech {
    std::string host{};
    std::string text{};
    std::map<size_t, std::uint64_t> lines{};  // by the offset at which each starts
    size_t done = 0;                          // what starts before this has been dealt with
  };

  void take_line(std::string_view raw);
  void search(const std::string& speaker, Speech& speech, size_t limit);
  void search_all();

  std::vector<Signature> m_signatures;
  std::vector<Field> m_fields;
  PatternSet m_patterns;
  Symptoms m_symptoms;
  Pastes m_pastes;

  std::string m_name;
  Place m_place;
  bool m_started = false;
  bool m_blank = true;
  std::string m_unfinished_line;
  std::map<std::string, Speech> m_speeches;
  size_t m_held = 0;
};

}  // namespace ibdoctor::logs
