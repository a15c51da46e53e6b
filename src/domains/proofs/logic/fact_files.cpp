#include "domains/proofs/logic/fact_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/os/system.h"
#include "core/text.h"

namespace rollick::logic {
namespace {

/// Each value is the character that separates the form's names.
enum class FactForm : char { tabs = '\t', commas = ',', semicolons = ';', atom = '(' };

bool is_fact_comment(std::string_view line) {
  if (line.find_first_not_of(",; \t") == std::string_view::npos) return true;  // A spreadsheet's empty row.
  return line[0] == '#' || line[0] == '%';
}

FactForm form_of_fact(std::string_view line) {
  const auto count = [](std::string_view text, char letter) { return std::ranges::count(text, letter); };
  const bool has_parenthesis = count(line, '(') > 0;
  if (const auto tabs = count(trimmed(line), '\t'); tabs >= (has_parenthesis ? 2 : 1)) return FactForm::tabs;
  // A name in a CSV file may have parentheses, but then no comma is between them unless it is in quotes.
  const std::string_view first = line.substr(0, line.find(','));
  if (line[0] != '"' && count(first, '(') > count(first, ')')) return FactForm::atom;
  if (count(line, ';') >= 2 && count(line, ',') < 2) return FactForm::semicolons;
  return count(line, ',') >= (has_parenthesis ? 2 : 1) ? FactForm::commas : FactForm::atom;
}

/// Head, relation and tail.
using Triple = std::array<Name, 3>;

void split_triple(std::string_view line, char separator, Triple& triple) {
  std::size_t count = 0;
  line = trimmed(line);
  while (line.ends_with(separator)) line.remove_suffix(1);
  for (bool more = true; more; ++count) {
    Name& name = triple[std::min<std::size_t>(count, 2)];
    std::size_t end = 0;
    // With tabs, a name such as "Paris"@fr keeps its quotes.
    if (trimmed(line).starts_with('"') &&
        (separator != '\t' || trimmed(line.substr(0, line.find('\t'))).ends_with('"'))) {
      name = Scanner(line).name({});
      end = line.find('"') + name.text.size() + static_cast<std::size_t>(std::ranges::count(name.text, '"')) + 2;
      if (!trimmed(line.substr(end, line.find(separator, end) - end)).empty())
        throw InputError("a name goes on after its closing quote");
    }
    name.quoted = end > 0;
    end = line.find(separator, end);
    if (!name.quoted) name.text = trimmed(line.substr(0, end));
    more = end != std::string_view::npos;
    line.remove_prefix(more ? end + 1 : 0);
  }
  if (count != 3)
    throw InputError(fmt::format("expected a head, a relation and a tail with {} between them, but found {} field{}",
                                 separator == '\t' ? "tabs" : (separator == ',' ? "commas" : "semicolons"), count,
                                 count == 1 ? "" : "s"));
  if (std::ranges::any_of(triple, [](const Name& name) { return name.text.empty(); }))
    throw InputError("a name is empty");
}

void read_triple(std::string_view line, FactForm form, Triple& triple) {
  if (line.find('\0') != std::string_view::npos) throw InputError("this is not text");
  if (form != FactForm::atom) return split_triple(line, static_cast<char>(form), triple);
  Scanner scanner(line);
  WrittenAtom atom = scanner.atom();
  scanner.take(".");
  scanner.expect_end();
  triple = {std::move(atom.arguments[0]), std::move(atom.relation), std::move(atom.arguments[1])};
}

/// If the triple is a header row, the columns of the head, the relation and the tail.
std::optional<std::array<std::size_t, 3>> as_header(const Triple& triple) {
  constexpr std::array<std::string_view, 3> words{" head subject source from ", " relation predicate type label ",
                                                  " tail object target to "};
  std::array<std::size_t, 3> columns{3, 3, 3};
  for (std::size_t column = 0; column < 3; ++column) {
    std::string word = " " + triple[column].text + " ";
    for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    for (std::size_t role = 0; role < 3; ++role) {
      if (words[role].find(word) != std::string_view::npos) columns[role] = column;
    }
  }
  return std::ranges::count(columns, 3U) == 0 ? std::optional(columns) : std::nullopt;
}

/// `make(head, relation, tail)` gives a line's atom.
template <typename Make>
std::vector<Atom> read_atoms(const Source& source, bool one_form, const Make& make) {
  std::vector<Atom> atoms;
  FactForm form = FactForm::tabs;
  std::array<std::size_t, 3> columns{0, 1, 2};
  Triple triple;
  bool first = true;
  bool warned_of_comment = false;
  for (Lines lines(source); lines.next();) {
    if (const std::string_view line = lines.text(); is_fact_comment(line)) {
      if (line.size() > 1 && line[1] > ' ' && std::ranges::count(line, '\t') == 2 &&
          !std::exchange(warned_of_comment, true))
        notice(fmt::format("{}: this is taken for a comment; if it is a fact, put its first name in double quotes",
                           lines.place()));
      continue;
    }
    try {
      if (first || !one_form) form = form_of_fact(lines.text());
      read_triple(lines.text(), form, triple);
      const auto header = std::exchange(first, false) && form != FactForm::atom ? as_header(triple) : std::nullopt;
      if (header) {
        columns = *header;
      } else {
        atoms.push_back(form == FactForm::atom ? make(triple[0], triple[1], triple[2])
                                               : make(triple[columns[0]], triple[columns[1]], triple[columns[2]]));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", lines.place(), error.what()));
    }
  }
  return atoms;
}

std::int32_t known_symbol(const Symbols& symbols, const Name& name, const char* kind, const char* otherwise) {
  if (const std::optional<std::int32_t> number = symbols.find(name.text)) return *number;
  throw InputError(
      fmt::format("unknown {} {}; {}", kind, in_quotes(name.text), name_hint(name.text, symbols.names(), otherwise)));
}

}  // namespace

std::vector<Atom> read_facts(const Source& source, Vocabulary& names) {
  return read_atoms(source, true, [&names](const Name& head, const Name& relation, const Name& tail) {
    return Atom{names.relations.intern(relation.text),
                {names.entities.intern(head.text), names.entities.intern(tail.text)}};
  });
}

std::vector<Atom> read_queries(const Source& source, const Vocabulary& names) {
  return read_atoms(source, false, [&names](const Name& head, const Name& relation, const Name& tail) {
    const auto term = [&names](const Name& name, std::size_t side) {
      return name.text == "?" && !name.quoted
                 ? variable(side)
                 : known_symbol(names.entities, name, "entity", "write ? to leave an argument open");
    };
    return Atom{known_symbol(names.relations, relation, "relation", "no fact or rule has it"),
                {term(head, 0), term(tail, 1)}};
  });
}

}  // namespace rollick::logic
