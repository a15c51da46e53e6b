#pragma once

// The forms in which people and other miners write rules. docs/graph-files.md lists them.

#include <optional>
#include <vector>

#include "domains/proofs/logic/syntax.h"
#include "domains/proofs/logic/vocabulary.h"

namespace rollick::logic {

/// It decides which names are variables.
enum class RuleForm { prolog, weighted, counted, amie };

/// In AnyBURL's rules, it stands for its atom's other argument.
inline constexpr std::string_view self_token = "me_myself_i";

struct WrittenRule {
  RuleForm form;
  WrittenAtom head{};
  std::vector<WrittenAtom> body{};
  std::optional<RuleCounts> counts{};
};

/// Reads the rules of one file. `names` outlives it, and tells where a name ends if a miner did not quote it.
class RuleParser {
 public:
  RuleParser(const Source& source, const Vocabulary& names);

  /// The rule that starts on the present line; nothing if it is a comment, a directive or a line of AMIE's log.
  /// Throws InputError with a cause, but no place.
  std::optional<WrittenRule> parse(Lines& lines);

 private:
  std::optional<WrittenRule> parse_amie(std::string_view line);

  const Vocabulary& names_;
  bool is_amie_ = false;
  std::size_t support_column_ = 4;  ///< Of AMIE's, until a header says otherwise.
  std::size_t body_size_column_ = 5;
};

}  // namespace rollick::logic
