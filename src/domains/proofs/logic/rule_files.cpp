#include "domains/proofs/logic/rule_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/os/system.h"
#include "core/text.h"
#include "domains/proofs/logic/canonical.h"

namespace rollick::logic {
namespace {

enum class RuleForm { prolog, weighted, counted };

struct WrittenRule {
  RuleForm form;
  WrittenAtom head{};
  std::vector<WrittenAtom> body{};
  std::optional<RuleCounts> counts{};
};

bool names_variable(const Name& name, RuleForm form) {
  if (form == RuleForm::weighted || name.quoted) return !name.quoted;
  const bool capital = name.text[0] >= 'A' && name.text[0] <= 'Z';
  return form == RuleForm::prolog ? capital || name.text[0] == '_' : capital && name.text.size() == 1;
}

/// Takes the text before `separator`, which must be a number.
double take_number(std::string_view& line, char separator, const char* what) {
  const std::string_view word = line.substr(0, line.find(separator));
  const std::optional<double> number = parse_number(trimmed(word));
  if (!number || word.size() == line.size())
    throw InputError(fmt::format("expected {}, but found {}", what, in_quotes(word)));
  line.remove_prefix(word.size() + 1);
  return *number;
}

void read_body(Scanner& scanner, WrittenRule& rule) {
  do rule.body.push_back(scanner.atom());
  while (scanner.take(","));
}

WrittenRule read_weighted(std::string_view line) {
  WrittenRule rule{RuleForm::weighted};
  if (line.find(':') < line.find('(')) {
    line.remove_prefix(line.find(':') + 1);
    take_number(line, ':', "id:weight: before the body");
  }
  Scanner scanner(line);
  read_body(scanner, rule);
  scanner.expect("->", "after the body");
  rule.head = scanner.atom();
  scanner.take(".");
  scanner.expect_end();
  return rule;
}

WrittenRule read_counted(std::string_view line) {
  const double predicted = take_number(line, '\t', "a count of predictions and a tab");
  const double support = take_number(line, '\t', "a count of right predictions and a tab");
  take_number(line, '\t', "a confidence and a tab");
  if (!(support >= 0 && support <= predicted && predicted < 1e18))
    throw InputError(fmt::format("{} of {} predictions cannot be right", support, predicted));
  Scanner scanner(line);
  WrittenRule rule{RuleForm::counted,
                   scanner.atom(),
                   {},
                   RuleCounts{static_cast<std::uint64_t>(predicted), static_cast<std::uint64_t>(support)}};
  scanner.expect("<=", "after the head");
  if (!scanner.at_end()) read_body(scanner, rule);
  scanner.expect_end();
  return rule;
}

/// A clause may break after its ':-', and on either side of a comma.
WrittenRule read_clause(Lines& lines) {
  Scanner scanner(lines.text());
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

WrittenRule read_rule(Lines& lines) {
  const std::string_view line = trimmed(lines.text());
  const std::string signs = without_quoted(line);
  if (line[0] >= '0' && line[0] <= '9' &&
      (signs.find(" <=") != std::string::npos || signs.find('\t') < signs.find('(')))
    return read_counted(line);
  const std::size_t neck = signs.find(":-", std::min(signs.find(')'), signs.size()));
  return signs.find("->") < std::min(neck, signs.find(" %")) ? read_weighted(line) : read_clause(lines);
}

Rule numbered(const WrittenRule& text, Vocabulary& names) {
  if (text.body.size() > max_atoms)
    throw InputError(fmt::format("this rule has {} atoms in its body, and may have {}", text.body.size(), max_atoms));
  std::vector<std::string_view> variables;
  const auto term = [&](const Name& name) {
    if (!names_variable(name, text.form)) return names.entities.intern(name.text);
    const auto found = name.text == "_" ? variables.end() : std::ranges::find(variables, name.text);
    const auto number = static_cast<std::size_t>(found - variables.begin());
    if (number == variables.size()) variables.emplace_back(name.text);
    return variable(first_rule_variable + number);
  };
  const auto atom = [&](const WrittenAtom& each) {
    return Atom{names.relations.intern(each.relation.text), {term(each.arguments[0]), term(each.arguments[1])}};
  };
  Rule rule{atom(text.head), {}, text.counts};
  for (const WrittenAtom& premise : text.body) rule.body.push_back(atom(premise));
  for (const std::size_t side : {0U, 1U}) {
    const Term wanted = rule.head.terms[side];
    const auto has_it = [wanted](const Atom& premise) {
      return premise.terms[0] == wanted || premise.terms[1] == wanted;
    };
    if (is_variable(wanted) && std::ranges::none_of(rule.body, has_it))
      throw InputError(fmt::format("the head's variable {} is not in the body, so nothing binds it",
                                   in_quotes(text.head.arguments[side].text)));
  }
  return rule;
}

std::vector<Atom> canonical_form(const Rule& rule) {
  std::vector<Atom> atoms = rule.body;
  atoms.push_back({~rule.head.relation, rule.head.terms});
  make_canonical(atoms);
  return atoms;
}

}  // namespace

std::vector<Rule> read_rules(const Source& source, Vocabulary& names) {
  std::vector<Rule> rules;
  std::set<std::vector<Atom>> seen;
  std::size_t bodiless = 0;
  const std::size_t entities = names.entities.size();
  for (Lines lines(source); lines.next();) {
    if (Scanner start(lines.text()); start.at_end() || start.take(":-")) continue;  // A comment or a directive.
    try {
      const WrittenRule text = read_rule(lines);
      if (text.body.empty()) {
        ++bodiless;
        continue;
      }
      const bool all_known = names.entities.size() == entities;
      Rule rule = numbered(text, names);
      if (all_known && names.entities.size() > entities)
        notice(fmt::format("{}: no fact has the entity {}; a variable starts with a capital", lines.place(),
                           in_quotes(names.entities.name(static_cast<Term>(entities)))));
      if (seen.insert(canonical_form(rule)).second) rules.push_back(std::move(rule));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", lines.place(), error.what()));
    }
  }
  if (bodiless > 0)
    notice(fmt::format("{}: rules with no body prove nothing, and {} were left out", source.name, bodiless));
  return rules;
}

std::string counted_rules_text(const std::vector<Rule>& rules, const Vocabulary& names) {
  std::string text = fmt::format("{}\n", mined_rules_mark);
  for (const Rule& rule : rules) {
    const RuleCounts counts = rule.counts.value_or(RuleCounts{});
    text += fmt::format("{}\t{}\t{:.6f}\t{}\n", counts.predicted, counts.support, counts.confidence(),
                        names.text(rule, "<="));
  }
  return text;
}

}  // namespace rollick::logic
