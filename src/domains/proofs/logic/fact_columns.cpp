#include "domains/proofs/logic/fact_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/os/system.h"
#include "core/text.h"
#include "domains/proofs/logic/terms.h"

namespace rollick::logic {
namespace {

/// Below this many rows, counts of names say little.
constexpr std::size_t few_rows = 12;

/// Works out the columns of one table.
class ColumnReader {
 public:
  ColumnReader(const FactTable& table, const ColumnHints& hints) : table_(table), hints_(hints) {
    for (std::size_t column = 0; column < table.width(); ++column) words_.push_back(table.text(0, column));
    named_ = named_columns(words_);
  }

  TableLayout read() {
    if (!hints_.infers && table_.width() == 3) {
      const bool is_plain = named_count(named_) == 3 && std::ranges::all_of(words_, is_plain_header_word);
      return {is_plain ? named_ : (hints_.given.empty() ? usual_columns : hints_.given), is_plain};
    }
    first_ = starts_with_header() ? 1 : 0;
    if (first_ == 0) named_.assign(table_.width(), Column::skip);
    if (first_ == 1 && named_count(named_) < 3)
      notice(fmt::format("{}: this is taken for a header; if it is a fact, move it down", table_.place(0)));
    if (hints_.given.size() == table_.width()) return {hints_.given, first_ == 1};
    if (!hints_.given.empty() && hints_.earlier.empty())
      throw InputError(
          fmt::format("{} has {} columns, but env.columns names {}", table_.file, table_.width(), hints_.given.size()));
    const Columns columns = named_count(named_) == 3 ? with_named_label() : inferred();
    if (columns != usual_columns && columns != hints_.earlier)
      notice(fmt::format("{}: its columns are taken as env.columns={}", table_.file, columns_text(columns)));
    return {columns, first_ == 1};
  }

 private:
  template <typename Test>
  bool all_in_column(std::size_t column, std::size_t first, const Test& test) const {
    for (std::size_t row = first; row < table_.rows(); ++row) {
      if (!test(table_.text(row, column))) return false;
    }
    return true;
  }

  static bool is_number(std::string_view text) { return parse_number(text).has_value(); }

  bool starts_with_header() const {
    if (named_count(named_) == 3) return true;
    if (table_.rows() < 2) return false;
    if (words_[0].empty() && all_in_column(0, 1, is_number)) return true;
    const std::vector<std::uint32_t> counts = table_.name_counts();
    const auto is_alone = [&](std::size_t row) {
      return std::ranges::all_of(table_.row(row), [&](std::int32_t name) { return counts[number_of(name)] == 1; });
    };
    if (!is_alone(0)) return false;
    if (named_count(named_) == 2) return true;
    for (std::size_t row = 1; row < table_.rows(); ++row) {
      if (is_alone(row)) return false;
    }
    if (table_.rows() >= few_rows) return true;
    notice(fmt::format("{}: this is taken for a fact; if it is a header, use the words head, relation and tail",
                       table_.place(0)));
    return false;
  }

  bool has_labels(std::size_t column) const {
    return all_in_column(column, first_, [](std::string_view text) { return truth_of(text).has_value(); });
  }

  bool has_row_numbers(std::size_t column) const {
    std::vector<bool> seen(table_.names.size());
    for (std::size_t row = first_; row < table_.rows(); ++row) {
      const std::size_t name = number_of(table_.row(row)[column]);
      if (seen[name] || !parse_count(table_.text(row, column))) return false;
      seen[name] = true;
    }
    return true;
  }

  Columns with_named_label() const {
    Columns columns = named_;
    for (std::size_t column = 0; column < columns.size(); ++column) {
      if (columns[column] == Column::skip && names_label(words_[column])) {
        columns[column] = Column::label;
        break;
      }
    }
    return columns;
  }

  /// `likeliest` is the column that looks most like the relations, if any does.
  [[noreturn]] void doubt(const std::string& reason, std::size_t likeliest = 1) const {
    Columns guess = named_;
    if (named_count(guess) == 0) guess[likeliest] = Column::relation;
    for (const Column column : usual_columns) {
      if (place_of(guess, column) == guess.size()) guess[place_of(guess, Column::skip)] = column;
    }
    throw InputError(
        fmt::format("{}: the order of its columns is in doubt, since {}; give their order, which may be env.columns={}",
                    table_.file, reason, columns_text(guess)));
  }

  /// The only column in which most rows have a relation of the training file.
  std::optional<std::size_t> column_of_known_relations() const {
    std::vector<std::size_t> found;
    for (std::size_t column = 0; hints_.relations != nullptr && column < table_.width(); ++column) {
      std::size_t known = 0;
      for (std::size_t row = first_; row < table_.rows(); ++row)
        known += hints_.relations->find(table_.text(row, column)) ? 1U : 0U;
      if (2 * known > table_.rows() - first_) found.push_back(column);
    }
    return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
  }

  /// Of three columns, heads and tails share names, and relations have the fewest.
  std::size_t relation_among(const std::vector<std::size_t>& three) const {
    std::vector<std::uint8_t> uses(table_.names.size());  // A bit for each of the three that has the name.
    for (std::size_t row = first_; row < table_.rows(); ++row) {
      for (std::size_t i = 0; i < 3; ++i)
        uses[number_of(table_.row(row)[three[i]])] |= static_cast<std::uint8_t>(1U << i);
    }
    std::array<double, 3> distinct{};
    std::array<double, 3> shared{};  // The Jaccard index of the other two columns.
    for (std::size_t i = 0; i < 3; ++i) {
      const unsigned others = 7U ^ 1U << i;
      const auto count = [&uses](const auto& test) { return static_cast<double>(std::ranges::count_if(uses, test)); };
      distinct[i] = count([i](unsigned use) { return (use >> i & 1U) != 0; });
      shared[i] = count([others](unsigned use) { return (use & others) == others; }) /
                  std::max(1.0, count([others](unsigned use) { return (use & others) != 0; }));
    }
    std::optional<std::size_t> by_sharing;
    std::optional<std::size_t> by_count;
    for (std::size_t i = 0; i < 3; ++i) {
      if (shared[i] > 2 * std::max(shared[(i + 1) % 3], shared[(i + 2) % 3])) by_sharing = i;
      if (2 * distinct[i] <= std::min(distinct[(i + 1) % 3], distinct[(i + 2) % 3])) by_count = i;
    }
    if (by_sharing == 1U) return three[1];
    if (by_sharing && by_sharing == by_count) return three[*by_sharing];
    // A little sharing may be a word that happens to be both a relation and an entity.
    const bool suits_middle = by_sharing ? by_count == 1U && shared[*by_sharing] < 0.1
                                         : by_count.value_or(1) == 1 || table_.rows() < few_rows;
    if (!suits_middle)
      doubt(fmt::format("columns {}, {} and {} have {}, {} and {} different names", three[0] + 1, three[1] + 1,
                        three[2] + 1, distinct[0], distinct[1], distinct[2]),
            three[by_sharing.value_or(by_count.value_or(1))]);
    if (table_.rows() > 1)
      notice(fmt::format(
          "{}: column {} is taken for the relations, which the data does not confirm; env.columns settles it",
          table_.file, three[1] + 1));
    return three[1];
  }

  Columns inferred() const {
    const std::optional<std::size_t> known = column_of_known_relations();
    if (const std::size_t earlier = place_of(hints_.earlier, Column::relation);
        hints_.earlier.size() == table_.width() && named_count(named_) == 0 && known.value_or(earlier) == earlier)
      return hints_.earlier;
    Columns columns(table_.width(), Column::skip);
    std::vector<std::size_t> left(table_.width());
    std::iota(left.begin(), left.end(), 0);
    if (left.size() > 3 && has_row_numbers(0)) left.erase(left.begin());
    const auto is_label = [this](std::size_t column) { return has_labels(column); };
    if (left.size() > 3 && std::ranges::count_if(left, is_label) == 1) {
      const auto label = std::ranges::find_if(left, is_label);
      columns[*label] = Column::label;
      left.erase(label);
    }
    if (left.size() > 3) doubt(fmt::format("{} of them are neither row numbers nor labels", left.size()));
    const std::size_t relation = known && std::ranges::count(left, *known) > 0 ? *known : relation_among(left);
    if (named_[relation] == Column::head || named_[relation] == Column::tail)
      doubt(fmt::format("the column {} looks like the relations", in_quotes(words_[relation])));
    std::erase(left, relation);
    if (named_[left[0]] == Column::tail || named_[left[1]] == Column::head) std::swap(left[0], left[1]);
    columns[left[0]] = Column::head;
    columns[relation] = Column::relation;
    columns[left[1]] = Column::tail;
    return columns;
  }

  const FactTable& table_;
  const ColumnHints& hints_;
  std::vector<std::string_view> words_;  ///< Of the first row.
  Columns named_;
  std::size_t first_ = 0;  ///< The first row that is no header.
};

}  // namespace

TableLayout layout_of(const FactTable& table, const ColumnHints& hints) {
  if (table.rows() == 0 || table.shape.form == FactForm::atom) return {usual_columns};
  if (table.shape.form != FactForm::n_triples) return ColumnReader(table, hints).read();
  Columns columns = usual_columns;
  columns.resize(table.width(), Column::skip);  // N-Quads name a graph too.
  return {columns};
}

}  // namespace rollick::logic
