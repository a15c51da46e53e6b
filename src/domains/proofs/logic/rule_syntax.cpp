#include "domains/proofs/logic/rule_syntax.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace rollick::logic {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Such as 0.7, 7.0E-1, 0,7, 70%, 7/10 or NaN.
bool is_weight(std::string_view text) {
  std::string word = lower_case(trimmed(text));
  std::ranges::replace(word, ',', '.');
  if (word.ends_with('%')) word.pop_back();
  if (word.starts_with('+') || word.starts_with('-')) word.erase(0, 1);
  if (word == "nan" || word == "inf" || word == "infinity") return true;
  const std::size_t slash = word.find('/');
  return parse_number(word.substr(0, slash)) && (slash == nowhere || parse_number(word.substr(slash + 1)));
}

/// Takes the numbers at the start of a line, each with the spaces, the semicolon or the "::" after it.
std::vector<std::string_view> take_weights(std::string_view& line) {
  std::vector<std::string_view> weights;
  for (;;) {
    const std::size_t end = std::min(line.find_first_of(" \t;"), line.find("::"));
    if (end == nowhere || !is_weight(line.substr(0, end))) return weights;
    const std::string_view rest = trimmed(line.substr(end));
    if (rest.starts_with('(') || weights.size() == 3) return weights;  // The number is in a relation's name.
    weights.push_back(line.substr(0, end));
    line = trimmed(rest.substr(rest.starts_with("::") ? 2 : (rest.starts_with(';') ? 1 : 0)));
  }
}

RuleCounts counts_of(std::string_view predictions, std::string_view right_ones) {
  const double predicted = parse_number(predictions).value_or(-1);
  const double support = parse_number(right_ones).value_or(-1);
  if (!(support >= 0 && support <= predicted && predicted < 1e18))
    throw InputError(
        fmt::format("{} of {} predictions cannot be right", on_one_line(right_ones), on_one_line(predictions)));
  return {static_cast<std::uint64_t>(predicted), static_cast<std::uint64_t>(support)};
}

void read_body(Scanner& scanner, WrittenRule& rule) {
  do rule.body.push_back(scanner.atom());
  while (scanner.take(","));
}

/// Takes "id:weight:", "weight:" or "id:" from before a body whose first relation is not known by such a name.
void take_label(std::string_view& line, const Vocabulary& names) {
  const std::string_view start = line.substr(0, line.find('('));
  const std::size_t first = start.find(':');
  if (first == nowhere || start.starts_with('\'') || names.relations.find_written(trimmed(start))) return;
  const std::size_t second = start.find(':', first + 1);
  const std::string_view weight = start.substr(first + 1, second - first - 1);
  if (second != nowhere && is_weight(weight)) return line.remove_prefix(second + 1);
  if (second != nowhere && !names.relations.find_written(trimmed(start.substr(first + 1))))
    throw InputError(fmt::format("expected id:weight: before the body, but found {}", in_quotes(weight)));
  line.remove_prefix(first + 1);
}

WrittenRule read_body_first(std::string_view line, RuleForm form, std::string_view sign) {
  WrittenRule rule{form};
  Scanner scanner(line);
  for (read_body(scanner, rule); !scanner.take(sign); read_body(scanner, rule)) {
    if (form != RuleForm::amie) scanner.expect(sign, "after the body");  // AMIE may put only spaces between atoms.
  }
  rule.head = scanner.atom();
  scanner.take(".");
  scanner.expect_end();
  return rule;
}

WrittenRule read_head_first(std::string_view line, RuleForm form) {
  Scanner scanner(line);
  WrittenRule rule{form, scanner.atom()};
  scanner.expect("<=", "after the head");
  if (!scanner.at_end()) read_body(scanner, rule);
  scanner.expect_end();
  return rule;
}

/// AnyBURL quotes nothing, so a name may have commas, quotes and parentheses. But each atom has a variable.
class UnquotedRule {
 public:
  /// With `needs_known`, every name but the head's relation must be one of the graph's.
  UnquotedRule(const Vocabulary& names, bool needs_known) : names_(names), needs_known_(needs_known) {}

  std::optional<WrittenRule> read(std::string_view line) const {
    std::optional<WrittenAtom> next = take_atom(line, " <=");
    if (!next) return std::nullopt;
    WrittenRule rule{RuleForm::counted, std::move(*next)};
    for (line = trimmed(line); !line.empty();) {
      std::optional<WrittenAtom> premise = take_atom(line, ", ");
      if (!premise) return std::nullopt;
      rule.body.push_back(std::move(*premise));
    }
    return rule;
  }

 private:
  static bool is_letter(std::string_view text) { return text.size() == 1 && text[0] >= 'A' && text[0] <= 'Z'; }

  std::optional<WrittenAtom> atom_of(std::string_view relation, std::string_view inside, bool is_head) const {
    const bool may_be_new = !needs_known_ || (is_head && relation.find_first_of("'\"") != 0);
    if (inside.size() < 3 || relation.empty() || (!may_be_new && !names_.relations.find_written(relation)))
      return std::nullopt;
    for (const std::size_t comma : {std::size_t{1}, inside.size() - 2}) {
      const std::array terms{inside.substr(0, comma), inside.substr(comma + 1)};
      const auto fits = [this](std::string_view term) {
        return is_letter(term) || term == self_token || !needs_known_ || names_.entities.find_written(term);
      };
      if (inside[comma] == ',' && std::ranges::any_of(terms, is_letter) && std::ranges::all_of(terms, fits))
        return WrittenAtom{{std::string(relation)}, {Name{std::string(terms[0])}, Name{std::string(terms[1])}}};
    }
    return std::nullopt;
  }

  /// The shortest atom that `after` follows or, in a body, the end of the line.
  std::optional<WrittenAtom> take_atom(std::string_view& line, std::string_view after) const {
    for (std::size_t close = line.find(')'); close != nowhere; close = line.find(')', close + 1)) {
      const std::string_view rest = line.substr(close + 1);
      if (!rest.starts_with(after) && (!rest.empty() || after != ", ")) continue;
      for (std::size_t open = line.find('('); open < close; open = line.find('(', open + 1)) {
        std::optional<WrittenAtom> atom =
            atom_of(line.substr(0, open), line.substr(open + 1, close - open - 1), after != ", ");
        if (!atom) continue;
        line = rest.substr(std::min(after.size(), rest.size()));
        return atom;
      }
    }
    return std::nullopt;
  }

  const Vocabulary& names_;
  bool needs_known_;
};

/// Only a line with its counts is taken for AnyBURL's own. A mistake in a typed line should not become an odd name.
WrittenRule read_counted(std::string_view line, const Vocabulary& names, bool has_counts) {
  if (std::optional<WrittenRule> rule = UnquotedRule(names, true).read(line)) return *rule;
  try {
    return read_head_first(line, RuleForm::counted);
  } catch (const InputError&) {
    std::optional<WrittenRule> rule = UnquotedRule(names, false).read(line);
    if (!rule || !has_counts) throw;
    return *rule;
  }
}

/// A clause may break after its ':-', and on either side of a comma. `first` is what is left of the present line.
WrittenRule read_clause(std::string_view first, Lines& lines) {
  Scanner scanner(first);
  WrittenRule rule{RuleForm::prolog, scanner.atom()};
  if (scanner.take(".")) throw InputError("this rule has no body; a fact belongs in train.txt");
  scanner.expect(":-", "after the head");
  do {
    while (scanner.at_end() && lines.next()) scanner = Scanner(lines.text());
    if (scanner.take("\\+")) throw InputError("a rule cannot have negation");
    rule.body.push_back(scanner.atom());
    if (Lines ahead = lines; scanner.at_end() && ahead.next() && Scanner(ahead.text()).take(",") && lines.next())
      scanner = Scanner(lines.text());
  } while (scanner.take(","));
  if (!scanner.at_end()) scanner.expect(".", "or ',' after an atom");
  scanner.expect_end();
  return rule;
}

/// The line with nothing between the quotes of its names.
std::string without_quoted(std::string_view line) {
  std::string rest;
  char open = 0;
  for (const char letter : line) {
    const bool starts_name = rest.empty() || std::string_view("(, \t:'\"").find(rest.back()) != std::string_view::npos;
    if (open == 0 || letter == open) rest += letter;
    if (open == 0 && starts_name && (letter == '\'' || letter == '"')) {
      open = letter;
    } else if (letter == open) {
      open = 0;
    }
  }
  return rest;
}

/// The parts between the separators that are not blank.
std::vector<std::string_view> parts_between(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (text = trimmed(text); !text.empty(); text = trimmed(text.substr(std::min(text.find(separator), text.size()))))
    parts.push_back(trimmed(text.substr(0, text.find(separator))));
  return parts;
}

/// AMIE puts two spaces between names, so a name may have single ones.
std::vector<WrittenAtom> read_amie_triples(std::string_view text) {
  std::vector<std::string_view> words = parts_between(text, "  ");
  if (words.size() % 3 != 0) words = parts_between(text, " ");
  if (words.size() % 3 != 0)
    throw InputError(
        fmt::format("expected a head, a relation and a tail for each atom, but found {}", in_quotes(text)));
  std::vector<WrittenAtom> atoms;
  for (std::size_t i = 0; i < words.size(); i += 3)
    atoms.push_back({{std::string(words[i + 1])}, {Name{std::string(words[i])}, Name{std::string(words[i + 2])}}});
  return atoms;
}

/// Whether it has a sign of implication and the variable ?a or ?b, one of which each of AMIE's heads has.
bool is_amie_rule(std::string_view line) {
  line = line.substr(0, line.find('\t'));
  const auto has = [line](std::string_view text) { return line.find(text) != nowhere; };
  return (has("=>") || has(" <=")) && (has("?a ") || has(" ?b") || has("(?a,") || has("?b)"));
}

}  // namespace

RuleParser::RuleParser(const Source& source, const Vocabulary& names) : names_(names) {
  if (source.text.find('?') == std::string::npos) return;
  for (Lines lines(source); !is_amie_ && lines.next();)
    is_amie_ = !Scanner(lines.text()).at_end() && lines.text().find(") :- ") == nowhere && is_amie_rule(lines.text());
}

std::optional<WrittenRule> RuleParser::parse_amie(std::string_view line) {
  const std::vector<std::string_view> columns = parts_between(line, "\t");
  if (!is_amie_rule(line)) {
    const auto has = [line](std::string_view sign) { return line.find(sign) != nowhere; };
    if (has("=>") || has(":-") || has(") <=") || has(") ->"))
      throw InputError("this file has AMIE's rules, whose heads have ?a or ?b, but this rule is of another form");
    if (columns.size() < 2 || !columns[0].ends_with("Rule")) return std::nullopt;
    support_column_ = body_size_column_ = columns.size();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::string name = lower_case(columns[i]);
      if (name == "support" || name == "positive examples") support_column_ = i;
      if (name == "body size") body_size_column_ = i;
    }
    return std::nullopt;
  }
  const std::string_view text = columns[0];
  const std::size_t sign = std::min(text.find(" => "), text.size());
  WrittenRule rule{RuleForm::amie};
  if (text.find("(?") != nowhere || text.find(",?") != nowhere) {
    rule = sign == text.size() ? read_head_first(text, RuleForm::amie) : read_body_first(text, RuleForm::amie, "=>");
  } else {
    const std::vector<WrittenAtom> heads = read_amie_triples(text.substr(std::min(sign + 4, text.size())));
    if (heads.size() != 1) throw InputError("expected a body, ' => ' and one atom");
    rule.head = heads[0];
    rule.body = read_amie_triples(text.substr(0, sign));
  }
  // AMIE writes 0 or -1 for a body's size that it did not count.
  if (std::max(support_column_, body_size_column_) < columns.size() &&
      parse_number(columns[body_size_column_]).value_or(0) > 0)
    rule.counts = counts_of(columns[body_size_column_], columns[support_column_]);
  return rule;
}

std::optional<WrittenRule> RuleParser::parse(Lines& lines) {
  std::string_view line = trimmed(lines.text());
  if (Scanner start(line); start.at_end() || start.take(":-")) return std::nullopt;
  if (is_amie_) return parse_amie(line);
  const std::vector<std::string_view> weights = take_weights(line);
  const std::string signs = without_quoted(line);
  const auto place_after_atom = [&signs](std::string_view sign) {
    return signs.find(sign, std::min(signs.find(')'), signs.size()));
  };
  const std::size_t neck = place_after_atom(":-");
  const std::size_t arrow = place_after_atom("->");
  const bool has_counts = weights.size() == 3;
  if (has_counts || place_after_atom("<=") < std::min(neck, arrow)) {
    WrittenRule rule = read_counted(line, names_, has_counts);
    if (has_counts) rule.counts = counts_of(weights[0], weights[1]);
    return rule;
  }
  if (arrow >= std::min(neck, signs.find(" %"))) return read_clause(line, lines);
  take_label(line, names_);
  return read_body_first(line, RuleForm::weighted, "->");
}

}  // namespace rollick::logic
