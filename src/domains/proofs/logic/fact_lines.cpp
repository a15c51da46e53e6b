#include "domains/proofs/logic/fact_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "core/text.h"

namespace rollick::logic {
namespace {

struct FormSpelling {
  FactForm form;
  std::string_view separators;
  const char* name;
};

constexpr std::array<FormSpelling, 7> form_spellings{{{FactForm::n_triples, " \t", "spaces"},
                                                      {FactForm::tabs, "\t", "tabs"},
                                                      {FactForm::atom, "", ""},
                                                      {FactForm::commas, ",", "commas"},
                                                      {FactForm::semicolons, ";", "semicolons"},
                                                      {FactForm::bars, "|", "bars"},
                                                      {FactForm::spaces, " \t", "spaces"}}};

const FormSpelling& spelling_of(FactForm form) { return form_spellings[static_cast<std::size_t>(form)]; }

void split_separated(std::string_view line, FactForm form, std::vector<Name>& fields) {
  const std::string_view separators = spelling_of(form).separators;
  const auto separator_from = [&](std::size_t start) {
    return separators.size() == 1 ? line.find(separators[0], start) : line.find_first_of(separators, start);
  };
  line = trimmed(line);
  if (form == FactForm::bars && line.starts_with('|') && line.ends_with('|')) line.remove_prefix(1);
  while (line.ends_with(separators[0])) line.remove_suffix(1);
  for (bool more = true; more;) {
    Name& name = fields.emplace_back();
    std::size_t end = 0;
    if (form == FactForm::spaces) line = trimmed(line);
    // With tabs, a name such as "Paris"@fr keeps its quotes.
    const std::string_view field = trimmed(line.substr(0, separator_from(0)));
    if (field.starts_with('"') && (form != FactForm::tabs || field.ends_with('"'))) {
      if (field != "\"\"") name = Scanner(line).name({});
      end = line.find('"') + name.text.size() + static_cast<std::size_t>(std::ranges::count(name.text, '"')) + 2;
      if (!trimmed(line.substr(end, separator_from(end) - end)).empty())
        throw InputError("a name goes on after its closing quote");
    } else {
      name.text = field;
    }
    end = separator_from(end);
    more = end != std::string_view::npos;
    line.remove_prefix(more ? end + 1 : 0);
  }
  if (fields.size() > 3 && fields.back().text == "." && !fields.back().quoted) fields.pop_back();
}

/// With each \uXXXX and \UXXXXXXXX as its character.
std::string unescaped_term(std::string_view term) {
  std::string text;
  for (std::size_t slash = 0; (slash = term.find('\\')) < term.size() - 1 && !term.empty();) {
    const std::size_t digits = term[slash + 1] == 'u' ? 4 : (term[slash + 1] == 'U' ? 8 : 0);
    const std::string_view number = term.substr(slash + 2, digits);
    std::uint32_t code = 0;
    const char* end = std::from_chars(number.data(), number.data() + number.size(), code, 16).ptr;
    if (end != number.data() + number.size() || number.size() < digits || code > 0x10FFFF)
      throw InputError(fmt::format("{} is no character", in_quotes(term.substr(slash, digits + 2))));
    text += digits == 0 ? std::string(term.substr(0, slash + 2)) : std::string(term.substr(0, slash)) + utf8_of(code);
    term.remove_prefix(slash + 2 + digits);
  }
  return text.append(term);
}

/// An IRI loses its angle brackets. A literal keeps its quotes, and its language or type.
void split_n_triple(std::string_view line, std::vector<Name>& fields) {
  for (line = trimmed(line); !line.starts_with('.'); line = trimmed(line)) {
    std::size_t end = 0;
    if (line.starts_with('<')) {
      end = line.find('>');
    } else if (line.starts_with('"')) {
      for (end = 1; end < line.size() && line[end] != '"';) end += line[end] == '\\' ? 2U : 1U;
    } else if (!line.starts_with("_:")) {
      throw InputError(fmt::format("expected <an IRI>, _:a-blank-node, a \"literal\" or '.', but found {}",
                                   line.empty() ? "the end of the line" : in_quotes(line)));
    }
    if (end >= line.size()) throw InputError(fmt::format("{} is not closed", in_quotes(line)));
    const bool is_iri = line.starts_with('<');
    end = is_iri ? end + 1 : std::min(line.find_first_of(" \t", end), line.size());
    if (line[end - 1] == '.') --end;
    fields.push_back({unescaped_term(is_iri ? line.substr(1, end - 2) : line.substr(0, end)), true});
    line.remove_prefix(end);
  }
  Scanner(line.substr(1)).expect_end();
}

/// A name in a CSV file may have parentheses, but then no comma is between them unless it is in quotes.
bool starts_as_atom(std::string_view line) {
  const std::string_view first = line.substr(0, line.find(','));
  return line[0] != '"' && std::ranges::count(first, '(') > std::ranges::count(first, ')');
}

/// The form that a line which fits none was probably meant to have.
FactForm intended_form(std::string_view line) {
  if (line.starts_with('<') && line.find("> <") != std::string_view::npos) return FactForm::n_triples;
  if (starts_as_atom(line) || line.ends_with(").")) return FactForm::atom;
  for (const FactForm form : {FactForm::tabs, FactForm::commas, FactForm::semicolons, FactForm::bars}) {
    if (trimmed(line).find(spelling_of(form).separators) != std::string_view::npos) return form;
  }
  return FactForm::atom;
}

std::size_t field_count(std::string_view line, FactForm form) {
  const bool cuts_atom =
      form == FactForm::commas || (form == FactForm::spaces && (line.ends_with(')') || line.ends_with(").")));
  if ((cuts_atom && starts_as_atom(line)) || (form == FactForm::spaces && line.find(", ") != std::string_view::npos))
    return 0;
  std::vector<Name> fields;
  try {
    split_fact(line, form, fields);
  } catch (const InputError&) {
    return 0;
  }
  return fields.size();
}

}  // namespace

LineShape line_shape(std::span<const std::string_view> lines) {
  if (lines.empty()) return {};
  LineShape best{intended_form(lines[0])};
  std::size_t most = 0;
  for (const FormSpelling& spelling : form_spellings) {
    // Where any other separator fits, spaces belong to the names, and a line that lacks a field is an error.
    if (spelling.form == FactForm::spaces && (2 * most >= lines.size() || best.form == FactForm::tabs)) break;
    std::map<std::size_t, std::size_t> lines_by_fields;
    for (const std::string_view line : lines) ++lines_by_fields[field_count(line, spelling.form)];
    for (const auto& [fields, count] : lines_by_fields) {
      if (fields >= 3 && count > most) best = {spelling.form, fields}, most = count;
    }
  }
  return best;
}

void split_fact(std::string_view line, FactForm form, std::vector<Name>& fields) {
  fields.clear();
  if (line.find('\0') != std::string_view::npos)
    throw InputError(fmt::format("this is not text, or it is UTF-16; if so, {}", how_to_save_as_utf8));
  if (form == FactForm::n_triples) return split_n_triple(line, fields);
  if (form != FactForm::atom) return split_separated(line, form, fields);
  Scanner scanner(line);
  WrittenAtom atom = scanner.atom();
  scanner.take(".");
  scanner.expect_end();
  fields = {std::move(atom.arguments[0]), std::move(atom.relation), std::move(atom.arguments[1])};
}

std::string wrong_field_count(const LineShape& shape, std::size_t found) {
  return fmt::format(
      "expected {} with {} between them, but found {} field{}{}",
      shape.fields == 3 ? "a head, a relation and a tail" : fmt::format("{} fields", shape.fields),
      spelling_of(shape.form).name, found, found == 1 ? "" : "s",
      found > shape.fields && shape.form != FactForm::tabs ? "; a name that has those needs double quotes" : "");
}

bool is_empty_row(std::string_view line) {
  return line.find_first_not_of(",;| \t") == std::string_view::npos ||
         (line.find("---") != std::string_view::npos && line.find_first_not_of("|-: ") == std::string_view::npos);
}

}  // namespace rollick::logic
