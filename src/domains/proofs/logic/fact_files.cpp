#include "domains/proofs/logic/fact_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/os/system.h"
#include "core/text.h"

namespace rollick::logic {
namespace {

std::int32_t known_symbol(const Symbols& symbols, const Name& name, const char* kind, const char* otherwise) {
  if (const std::optional<std::int32_t> number = symbols.find_written(name.text)) return *number;
  if (!name.quoted && name.text.size() == 1 && name.text[0] >= 'X' && name.text[0] <= 'Z')
    throw InputError(fmt::format("unknown {} {}; an open argument is written ?", kind, in_quotes(name.text)));
  throw InputError(
      fmt::format("unknown {} {}; {}", kind, in_quotes(name.text), name_hint(name.text, symbols.names(), otherwise)));
}

bool is_comment_among_queries(std::string_view line, const Vocabulary& names) {
  if (!has_comment_mark(line)) return false;
  const std::string_view first = line.substr(0, line.find_first_of("\t,;|( "));
  return !names.entities.find(first) && !names.relations.find(first);
}

}  // namespace

std::vector<Atom> FactReader::read(const Source& source) {
  const FactTable table(source, hints_.infers);
  const TableLayout layout = layout_of(table, hints_);
  if (hints_.earlier.empty()) {
    hints_.earlier = layout.columns;
    hints_.relations = &names_.relations;
  }
  const std::size_t head = place_of(layout.columns, Column::head);
  const std::size_t relation = place_of(layout.columns, Column::relation);
  const std::size_t tail = place_of(layout.columns, Column::tail);
  const std::size_t label = place_of(layout.columns, Column::label);

  std::vector<std::int32_t> entities(table.names.size(), -1);
  std::vector<std::int32_t> relations(table.names.size(), -1);
  std::optional<std::size_t> not_utf8;
  std::vector<Atom> atoms;
  std::size_t negatives = 0;
  for (std::size_t row = layout.has_header ? 1 : 0; row < table.rows(); ++row) {
    const auto symbol = [&](std::size_t column, std::vector<std::int32_t>& numbers, Symbols& symbols) {
      std::int32_t& number = numbers[number_of(table.row(row)[column])];
      if (number >= 0) return number;
      const std::string_view name = table.text(row, column);
      if (name.empty()) throw InputError(fmt::format("{}: a name is empty", table.place(row)));
      if (!not_utf8 && !is_ascii(name) && !composed(name)) not_utf8 = row;
      return number = symbols.intern(name);
    };
    const std::optional<bool> is_fact = label < table.width() ? truth_of(table.text(row, label)) : true;
    if (!is_fact)
      throw InputError(
          fmt::format("{}: expected a label of 1, 0, -1, true, false, yes or no, but found {}; env.columns can skip it",
                      table.place(row), in_quotes(table.text(row, label))));
    if (*is_fact) {
      atoms.push_back({symbol(relation, relations, names_.relations),
                       {symbol(head, entities, names_.entities), symbol(tail, entities, names_.entities)}});
    } else {
      ++negatives;
    }
  }
  if (negatives > 0)
    notice(fmt::format("{}: left out the rows whose label is false, {} in all", source.name, negatives));
  if (not_utf8)
    notice(fmt::format("{}: a name is not UTF-8, so no query can spell it; {}", table.place(*not_utf8),
                       how_to_save_as_utf8));
  return atoms;
}

std::vector<Atom> read_queries(const Source& source, const Vocabulary& names) {
  std::vector<Atom> atoms;
  std::optional<Columns> columns;
  std::vector<Name> fields;
  for (Lines lines(source); lines.next();) {
    const std::string_view line = lines.text();
    if (is_empty_row(line) || is_comment_among_queries(line, names)) continue;
    try {
      const FactForm form = line_shape({&line, 1}).form;
      split_fact(line, form, fields);
      if (fields.size() != 3) throw InputError(wrong_field_count({form}, fields.size()));
      const bool may_be_header =
          atoms.empty() && !columns && form != FactForm::atom && !names.relations.find(fields[1].text);
      if (may_be_header && (columns = columns_of_header(fields))) continue;
      const auto field = [&](Column column) -> const Name& {
        return fields[columns && form != FactForm::atom ? place_of(*columns, column)
                                                        : static_cast<std::size_t>(column)];
      };
      const auto term = [&names](const Name& name, std::size_t side) {
        return name.text == "?" && !name.quoted
                   ? variable(side)
                   : known_symbol(names.entities, name, "entity", "write ? to leave an argument open");
      };
      atoms.push_back({known_symbol(names.relations, field(Column::relation), "relation", "no fact or rule has it"),
                       {term(field(Column::head), 0), term(field(Column::tail), 1)}});
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", lines.place(), error.what()));
    }
  }
  return atoms;
}

}  // namespace rollick::logic
