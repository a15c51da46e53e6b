#include "domains/proofs/logic/column_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace rollick::logic {
namespace {

const std::vector<std::string> column_words{"head", "relation", "tail", "label", "skip"};

bool is_among(std::string_view word, std::string_view spaced_words) {
  return spaced_words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

/// Whether a header's text is one of these words and then the ending, in any case and with any punctuation.
bool spells(std::string_view text, std::string_view spaced_words, std::string_view ending) {
  std::string word = lower_case(text);
  std::erase_if(word, [](char letter) { return std::string_view(" _-.:#%?").find(letter) != std::string_view::npos; });
  return word.ends_with(ending) && is_among(word.substr(0, word.size() - ending.size()), spaced_words);
}

/// The texts that are one of these words; or else those that are one with the first ending that any has, as Source_ID
/// is.
std::vector<std::size_t> places_spelling(std::span<const std::string_view> texts, std::string_view spaced_words) {
  for (const std::string_view ending : {"", "id", "name", "entity", "node", "type"}) {
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (spells(texts[i], spaced_words, ending)) places.push_back(i);
    }
    if (!places.empty()) return places;
  }
  return {};
}

}  // namespace

std::string columns_text(const Columns& columns) {
  std::vector<std::string> words;
  for (const Column column : columns) words.push_back(column_words[static_cast<std::size_t>(column)]);
  return joined(words, ",");
}

Columns parse_columns(const std::vector<std::string>& words) {
  Columns columns;
  for (const std::string& word : words) {
    const auto found = std::ranges::find(column_words, word);
    if (found == column_words.end())
      throw InputError(fmt::format("env.columns has the word {}; {}", in_quotes(word), name_hint(word, column_words)));
    columns.push_back(static_cast<Column>(found - column_words.begin()));
  }
  const auto is_there_once = [&columns](Column column) { return std::ranges::count(columns, column) == 1; };
  if (!columns.empty() &&
      (!std::ranges::all_of(usual_columns, is_there_once) || std::ranges::count(columns, Column::label) > 1))
    throw InputError("env.columns needs one head, one relation and one tail, and at most one label");
  return columns;
}

std::size_t place_of(const Columns& columns, Column wanted) {
  return static_cast<std::size_t>(std::ranges::find(columns, wanted) - columns.begin());
}

std::optional<bool> truth_of(std::string_view label) {
  const std::string word = lower_case(label);
  if (is_among(word, " 1 +1 1.0 true yes ")) return true;
  return is_among(word, " 0 -1 0.0 -1.0 false no ") ? std::optional(false) : std::nullopt;
}

Columns named_columns(std::span<const std::string_view> words) {
  // For a head, a relation and a tail: the words that mean nothing else, and those that may.
  constexpr std::array<std::array<std::string_view, 2>, 3> spellings{
      {{" head subject subj h s ", " source src from start e1 entity1 node1 "},
       {" relation relationship predicate rel pred r p ", " type label edge property "},
       {" tail object obj t o ", " target dst destination to end e2 entity2 node2 "}}};
  Columns columns(words.size(), Column::skip);
  for (std::size_t role = 0; role < spellings.size(); ++role) {
    for (const std::string_view spelling : spellings[role]) {
      const std::vector<std::size_t> places = places_spelling(words, spelling);
      if (places.size() == 1) columns[places[0]] = usual_columns[role];
      if (!places.empty()) break;
    }
  }
  return columns;
}

std::size_t named_count(const Columns& columns) {
  return columns.size() - static_cast<std::size_t>(std::ranges::count(columns, Column::skip));
}

bool names_label(std::string_view word) { return spells(word, " label truth true istrue correct ", ""); }

bool is_plain_header_word(std::string_view word) {
  return is_among(lower_case(word), " head subject source from relation predicate type label tail object target to ");
}

std::optional<Columns> columns_of_header(std::span<const Name> fields) {
  std::vector<std::string_view> words;
  for (const Name& field : fields) words.emplace_back(field.text);
  Columns columns = named_columns(words);
  return named_count(columns) == 3 ? std::optional(std::move(columns)) : std::nullopt;
}

}  // namespace rollick::logic
