#include "domains/proofs/logic/fact_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/os/system.h"
#include "core/text.h"
#include "domains/proofs/logic/column_names.h"
#include "domains/proofs/logic/terms.h"

namespace rollick::logic {
namespace {

/// Whether it starts with a comment's mark, and yet may be a fact.
bool may_start_with_name(std::string_view line) { return line.size() > 1 && line[1] != ' '; }

LineShape shape_of_file(const Source& source, bool keeps_marked) {
  constexpr std::size_t enough = 50;
  std::vector<std::string_view> plain;
  std::vector<std::string_view> marked;
  for (Lines lines(source); plain.size() < enough && lines.next();) {
    const std::string_view line = lines.text();
    if (line.starts_with("@prefix ") || line.starts_with("@base "))
      throw InputError(fmt::format("{}: this is Turtle; convert it to N-Triples", lines.place()));
    if (!has_comment_mark(line) && !is_empty_row(line)) plain.push_back(line);
    if (has_comment_mark(line) && may_start_with_name(line) && marked.size() < enough) marked.push_back(line);
  }
  return line_shape(plain.empty() && keeps_marked ? marked : plain);
}

bool splits_as_fact(std::string_view line, const LineShape& shape, std::vector<Name>& fields) {
  if (shape.form == FactForm::atom || shape.form == FactForm::n_triples) return false;
  try {
    split_fact(line, shape.form, fields);
  } catch (const InputError&) {
    return false;
  }
  return fields.size() == shape.fields;
}

/// A marked row is a comment if it shares no name with the file, or if it is a fact of the file behind a mark: its
/// first name is used without the mark, and never with it except at the start of a line.
void drop_comments(FactTable& table, const std::vector<std::size_t>& marked) {
  const std::vector<std::uint32_t> counts = table.name_counts();
  std::vector<std::uint32_t> line_starts(counts.size());
  for (const std::size_t index : marked) ++line_starts[number_of(table.row(index)[0])];
  std::vector<bool> is_comment(table.rows());
  std::vector<std::size_t> comments;
  for (const std::size_t index : marked) {
    const auto row = table.row(index);
    const bool is_alone = std::ranges::all_of(row, [&](std::int32_t name) { return counts[number_of(name)] == 1; });
    const bool is_hidden_fact = counts[number_of(row[0])] == line_starts[number_of(row[0])] &&
                                table.names.find(table.text(index, 0).substr(1)).has_value();
    is_comment[index] = marked.size() < table.rows() && (is_alone || is_hidden_fact);
    if (is_comment[index]) comments.push_back(index);
  }
  if (comments.size() < marked.size()) {
    const std::size_t first = *std::ranges::find_if(marked, [&](std::size_t index) { return !is_comment[index]; });
    notice(fmt::format("{}: {} is taken for a name; a comment has a space after its mark", table.place(first),
                       in_quotes(table.text(first, 0))));
  }
  if (comments.empty()) return;
  notice(fmt::format("{}: this is taken for a comment{}; if it is a fact, put its first name in double quotes",
                     table.place(comments[0]),
                     comments.size() > 1 ? fmt::format(", as are {} more like it", comments.size() - 1) : ""));
  std::vector<std::int32_t> cells;
  std::vector<std::size_t> lines;
  for (std::size_t index = 0; index < table.rows(); ++index) {
    if (is_comment[index]) continue;
    cells.insert(cells.end(), table.row(index).begin(), table.row(index).end());
    lines.push_back(table.lines[index]);
  }
  table.cells = std::move(cells);
  table.lines = std::move(lines);
}

/// Takes off a '.' or ';' that ends every row after the first, if that leaves a name which the file has elsewhere.
void drop_line_endings(FactTable& table) {
  if (table.rows() < 2) return;
  const std::size_t last = table.width() - 1;
  const std::string ending(table.text(1, last).substr(std::max<std::size_t>(table.text(1, last).size(), 1) - 1));
  if (ending != "." && ending != ";") return;
  const auto shortened = [&](std::size_t row) {
    const std::string_view name = table.text(row, last);
    return std::string(name.ends_with(ending) ? trimmed(name.substr(0, name.size() - 1)) : name);
  };
  bool is_known = false;
  for (std::size_t row = 1; row < table.rows(); ++row) {
    if (!table.text(row, last).ends_with(ending)) return;
    is_known = is_known || table.names.find(shortened(row));
  }
  if (!is_known) return;
  for (std::size_t row = 0; row < table.rows(); ++row)
    table.cells[row * table.width() + last] = table.names.intern(shortened(row));
  notice(fmt::format("{}: the '{}' that ends each line is not taken for part of a name", table.file, ending));
}

/// A data frame may write the number 2 as 2.0, and a person may put a comment after a fact.
void warn_of_near_twins(const FactTable& table) {
  for (std::int32_t number = 0; number_of(number) < table.names.size(); ++number) {
    const std::string_view name = table.names.name(number);
    const std::string_view start =
        name.ends_with(".0") ? name.substr(0, name.size() - 2) : trimmed(name.substr(0, name.find(" # ")));
    if (start.size() < name.size() && table.width() == 3 && table.names.find(start))
      return notice(fmt::format("{}: {} and {} are different names", table.file, in_quotes(name), in_quotes(start)));
  }
}

}  // namespace

FactTable::FactTable(const Source& source, bool keeps_marked)
    : file(source.name), shape(shape_of_file(source, keeps_marked)) {
  std::vector<Name> fields;
  std::vector<Name> commented_header;
  std::vector<std::size_t> marked;
  std::optional<std::int64_t> stated_rows;  // OpenKE's files start with their count.
  for (Lines reader(source); reader.next();) {
    const std::string_view line = reader.text();
    if (is_empty_row(line)) continue;
    if (has_comment_mark(line)) {
      if (!keeps_marked) continue;
      if (rows() == 0 && splits_as_fact(trimmed(line.substr(1)), shape, fields) && columns_of_header(fields)) {
        commented_header = fields;
        continue;
      }
      if (!may_start_with_name(line) || !splits_as_fact(line, shape, fields)) continue;
    }
    if (rows() == 0 && line.size() == 5 && line.starts_with("sep=")) continue;  // Excel's hint.
    if (rows() == 0 && !stated_rows && (stated_rows = parse_count(line))) continue;
    try {
      split_fact(line, shape.form, fields);
      // Data frames write no name above their index, and spreadsheets leave out empty cells at the end of a row.
      if (rows() == 0 && width() > 3 && fields.size() + 1 == width()) fields.insert(fields.begin(), Name{});
      if (fields.size() < 3 || fields.size() > width()) throw InputError(wrong_field_count(shape, fields.size()));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", reader.place(), error.what()));
    }
    fields.resize(width());
    const auto add_row = [&](const std::vector<Name>& row) {
      for (const Name& field : row) cells.push_back(names.intern(field.text));
      lines.push_back(reader.number());
    };
    if (rows() == 0 && !commented_header.empty() && !columns_of_header(fields)) add_row(commented_header);
    if (has_comment_mark(line)) marked.push_back(rows());
    add_row(fields);
  }
  if (!marked.empty()) drop_comments(*this, marked);
  if (keeps_marked && shape.form != FactForm::atom && shape.form != FactForm::n_triples) {
    drop_line_endings(*this);
    warn_of_near_twins(*this);
  }
  if (stated_rows && *stated_rows != std::ssize(lines) - (commented_header.empty() ? 0 : 1))
    throw InputError(fmt::format("{} starts with the count {}, but has {} facts", file, *stated_rows, rows()));
}

std::vector<std::uint32_t> FactTable::name_counts() const {
  std::vector<std::uint32_t> counts(names.size());
  for (const std::int32_t name : cells) ++counts[number_of(name)];
  return counts;
}

}  // namespace rollick::logic
