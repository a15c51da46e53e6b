#include "domains/proofs/logic/rule_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/bytes.h"
#include "core/os/system.h"
#include "core/text.h"
#include "domains/proofs/logic/canonical.h"
#include "domains/proofs/logic/rule_syntax.h"

namespace rollick::logic {
namespace {

bool names_variable(const Name& name, RuleForm form) {
  if (form == RuleForm::weighted || name.quoted) return !name.quoted;
  if (form == RuleForm::amie) return name.text[0] == '?';
  const bool capital = name.text[0] >= 'A' && name.text[0] <= 'Z';
  return form == RuleForm::prolog ? capital || name.text[0] == '_' : capital && name.text.size() == 1;
}

/// Gives AnyBURL's words their meaning: the token for the other argument, and an entity whose name is one capital.
void resolve_anyburl_words(WrittenRule& rule, const Vocabulary& names) {
  const auto resolve_token = [&names](WrittenAtom& atom) {
    for (const std::size_t side : {0U, 1U}) {
      if (atom.arguments[side].text == self_token && !names.entities.find(self_token))
        atom.arguments[side] = atom.arguments[1 - side];
    }
  };
  resolve_token(rule.head);
  std::ranges::for_each(rule.body, resolve_token);
  for (Name& name : rule.head.arguments) {
    if (rule.body.empty() && !name.quoted && (name.text == "X" || name.text == "Y")) continue;
    const auto has_it = [&name](const WrittenAtom& atom) {
      return std::ranges::count(atom.arguments, name.text, &Name::text) > 0;
    };
    if (names.entities.find(name.text) && std::ranges::none_of(rule.body, has_it)) name.quoted = true;
  }
}

/// Whether a rule with no body has counts, a variable and an entity, and no name that the graph lacks.
bool is_prior(const WrittenRule& rule, const Vocabulary& names) {
  const auto& [first, second] = rule.head.arguments;
  const bool starts_open = names_variable(first, rule.form);
  return rule.counts && starts_open != names_variable(second, rule.form) &&
         names.entities.find_written((starts_open ? second : first).text) &&
         names.relations.find_written(rule.head.relation.text);
}

std::int32_t symbol_of(const Name& name, Symbols& symbols) {
  const std::optional<std::int32_t> known = symbols.find_written(name.text);
  return known ? *known : symbols.intern(name.text);
}

Rule numbered(const WrittenRule& text, Vocabulary& names) {
  if (text.body.size() > max_atoms)
    throw InputError(fmt::format("this rule has {} atoms in its body, and may have {}", text.body.size(), max_atoms));
  std::vector<std::string_view> variables;
  const auto term = [&](const Name& name) {
    if (!names_variable(name, text.form)) return symbol_of(name, names.entities);
    const auto found = name.text == "_" ? variables.end() : std::ranges::find(variables, name.text);
    const auto number = static_cast<std::size_t>(found - variables.begin());
    if (number == variables.size()) variables.emplace_back(name.text);
    return variable(first_rule_variable + number);
  };
  const auto atom = [&](const WrittenAtom& each) {
    return Atom{symbol_of(each.relation, names.relations), {term(each.arguments[0]), term(each.arguments[1])}};
  };
  Rule rule{atom(text.head), {}, text.counts};
  for (const WrittenAtom& premise : text.body) rule.body.push_back(atom(premise));
  for (const std::size_t side : {0U, 1U}) {
    const Term wanted = rule.head.terms[side];
    const auto has_it = [wanted](const Atom& premise) {
      return premise.terms[0] == wanted || premise.terms[1] == wanted;
    };
    if (is_variable(wanted) && !rule.body.empty() && std::ranges::none_of(rule.body, has_it))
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
  std::unordered_set<std::string> seen;
  std::size_t bodiless = 0;
  const std::size_t entities = names.entities.size();
  RuleParser parser(source, names);
  for (Lines lines(source); lines.next();) {
    try {
      std::optional<WrittenRule> parsed = parser.parse(lines);
      if (!parsed) continue;
      WrittenRule& text = *parsed;
      if (text.form == RuleForm::counted) resolve_anyburl_words(text, names);
      if (text.body.empty() && !is_prior(text, names)) {
        ++bodiless;
        continue;
      }
      const bool all_known = names.entities.size() == entities;
      Rule rule = numbered(text, names);
      if (all_known && names.entities.size() > entities)
        notice(fmt::format("{}: no fact has the entity {}; a variable starts with a capital", lines.place(),
                           in_quotes(names.entities.name(static_cast<Term>(entities)))));
      if (seen.emplace(bytes_of(canonical_form(rule))).second) rules.push_back(std::move(rule));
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
