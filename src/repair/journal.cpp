#include "repair/journal.hpp"

#include "model/decode.hpp"

namespace ibdoctor {

// These member names are the stored format: add to them, and never rename or remove one.
IBDOCTOR_STORED(FileChange, path, before, after, mode, rule)
IBDOCTOR_STORED(ModeChange, path, before, after, rule)
IBDOCTOR_STORED(Unfinished, id, summary, files, modes, commands)
IBDOCTOR_STORED(Journal, files, modes, folders, unfinished)

namespace {

constexpr int k_journal_schema = 1;

struct StoredJournal {
  int schema = 0;
  std::optional<Journal> journal{};
};
IBDOCTOR_STORED(StoredJournal, schema, journal)

// JSON holds only Unicode, and a file may hold any bytes.
void percent_encode(std::string& text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    encoded += byte == '%' || byte >= 0x80 ? fmt::format("%{:02X}", byte) : std::string(1, letter);
  }
  text = std::move(encoded);
}

void percent_decode(std::string& text) {
  std::string decoded;
  for (size_t index = 0; index < text.size(); ++index) {
    const auto byte = text[index] == '%' ? leading_number<unsigned char>(text.substr(index + 1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[index];
    if (byte) index += 2;
  }
  text = std::move(decoded);
}

void for_texts(std::vector<FileChange>& files, std::vector<ModeChange>& modes, void (*change)(std::string&)) {
  for (FileChange& file : files) {
    change(file.path);
    change(file.after);
    if (file.before) change(*file.before);
  }
  for (ModeChange& mode : modes) change(mode.path);
}

void for_texts(Journal& journal, void (*change)(std::string&)) {
  for_texts(journal.files, journal.modes, change);
  for (Unfinished& repair : journal.unfinished) for_texts(repair.files, repair.modes, change);
  std::ranges::for_each(journal.folders, change);
}

}  // namespace

std::string to_text(Journal journal) {
  for_texts(journal, percent_encode);
  return codec::dump(
      {{"schema", k_journal_schema}, {"ibdoctor", IBDOCTOR_VERSION}, {"journal", codec::encode(journal)}});
}

Journal journal_in(std::string_view text) {
  StoredJournal stored;
  try {
    stored = codec::decode_up_to<StoredJournal>(k_journal_schema, text);
    if (stored.schema <= k_journal_schema && !stored.journal) throw Error("it holds no journal");
  } catch (const Error& error) {
    throw Error("{} is damaged, so nothing was changed: {}", k_journal_path, error.what());
  }
  if (stored.schema > k_journal_schema) {
    throw Error("{} has schema {}, from a newer ibdoctor; this one reads up to {}", k_journal_path, stored.schema,
                k_journal_schema);
  }
  for_texts(*stored.journal, percent_decode);
  return *stored.journal;
}

}  // namespace ibdoctor
