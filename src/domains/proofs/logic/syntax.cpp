#include "domains/proofs/logic/syntax.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace rollick::logic {

Lines::Lines(const Source& source) : name_(source.name), rest_(utf8_content(source.text, source.name)) {}

bool Lines::next() {
  while (!rest_.empty()) {
    const auto is_break = [](char letter) { return letter == '\n' || letter == '\r'; };
    line_ = {rest_.begin(), std::find_if(rest_.begin(), rest_.end(), is_break)};
    rest_.remove_prefix(line_.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    ++number_;
    if (trimmed(line_).empty()) continue;
    while (line_.front() == ' ') line_.remove_prefix(1);
    while (line_.back() == ' ') line_.remove_suffix(1);
    return true;
  }
  return false;
}

std::string Lines::place() const { return fmt::format("{}:{}", name_, number_); }

std::string Scanner::found() const { return rest_.empty() ? "the end of the line" : in_quotes(rest_); }

bool Scanner::take(std::string_view word) {
  rest_ = trimmed(rest_);
  if (!rest_.starts_with(word)) return false;
  rest_.remove_prefix(word.size());
  return true;
}

void Scanner::expect(std::string_view word, std::string_view where) {
  if (!take(word)) throw InputError(fmt::format("expected '{}' {}, but found {}", word, where, found()));
}

bool Scanner::at_end() {
  rest_ = trimmed(rest_);
  return rest_.empty() || rest_[0] == '%' || rest_[0] == '#';
}

void Scanner::expect_end() {
  if (!at_end()) throw InputError(fmt::format("expected the end of the line, but found {}", found()));
}

Name Scanner::name(std::string_view ends) {
  rest_ = trimmed(rest_);
  if (rest_.starts_with('\'') || rest_.starts_with('"')) {
    Name quoted{{}, true};
    for (std::size_t i = 1; i < rest_.size(); quoted.text += rest_[i++]) {
      if (rest_[i] != rest_[0] || (++i < rest_.size() && rest_[i] == rest_[0])) continue;
      if (quoted.text.empty()) throw InputError("a name is empty");
      rest_.remove_prefix(i);
      return quoted;
    }
    throw InputError(fmt::format("the quote that starts {} is not closed", found()));
  }
  std::size_t length = 0;
  for (int depth = 0; length < rest_.size() && (depth > 0 || ends.find(rest_[length]) == std::string_view::npos);
       ++length)
    depth += rest_[length] == '(' ? 1 : (rest_[length] == ')' ? -1 : 0);
  Name bare{std::string(trimmed(rest_.substr(0, length)))};
  if (bare.text.empty()) throw InputError(fmt::format("expected a name, but found {}", found()));
  rest_.remove_prefix(length);
  return bare;
}

WrittenAtom Scanner::atom() {
  WrittenAtom atom{name("(), \t")};
  if (!take("("))
    throw InputError(
        fmt::format("expected relation(head,tail), but {} is followed by {}{}", in_quotes(atom.relation.text), found(),
                    rest_.find('(') < rest_.find(')') ? "; a relation with a space needs single quotes" : ""));
  atom.arguments[0] = name(",)");
  expect(",", "since a relation has two arguments");
  atom.arguments[1] = name(",)");
  expect(")", "after the second of two arguments");
  return atom;
}

std::string written(std::string_view name, bool force_quotes) {
  if (!force_quotes && name.find_first_of("(),'\" \t%#:<>?") == std::string_view::npos) return std::string(name);
  std::string text = "'";
  for (const char letter : name) text.append(letter == '\'' ? 2 : 1, letter);
  return text + "'";
}

}  // namespace rollick::logic
