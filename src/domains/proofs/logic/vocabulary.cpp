#include "domains/proofs/logic/vocabulary.h"

#include <fmt/format.h>

#include "domains/proofs/logic/syntax.h"

namespace rollick::logic {

std::string Vocabulary::text(const Atom& atom) const {
  const auto term = [this](Term each) { return is_variable(each) ? "?" : written(entities.name(each)); };
  return fmt::format("{}({},{})", written(relations.name(atom.relation)), term(atom.terms[0]), term(atom.terms[1]));
}

std::string Vocabulary::text(const Rule& rule, const char* sign) const {
  const auto term = [this](Term each) {
    if (is_variable(each)) return std::string(1, "XYABCDEFGHIJKLMN"[number_of(each) - first_rule_variable]);
    const std::string_view name = entities.name(each);
    return written(name, name[0] == '_' || (name[0] >= 'A' && name[0] <= 'Z'));
  };
  const auto atom = [&](const Atom& each) {
    return fmt::format("{}({},{})", written(relations.name(each.relation)), term(each.terms[0]), term(each.terms[1]));
  };
  std::string clause = fmt::format("{} {}", atom(rule.head), sign);
  for (const Atom& premise : rule.body) clause += (&premise == rule.body.data() ? " " : ", ") + atom(premise);
  return clause;
}

}  // namespace rollick::logic
