#pragma once

// What files of facts, queries and rules have in common. docs/graph-files.md gives their forms.

#include <array>
#include <string>
#include <string_view>

#include "rollick/error.h"

namespace rollick::logic {

/// A file's text, and what to call it in a message.
struct Source {
  std::string name;
  std::string text;
};

/// The lines of a source that are not blank.
class Lines {
 public:
  explicit Lines(const Source& source);

  /// Moves to the next, if there is one.
  bool next();
  std::string_view text() const { return line_; }  ///< Without the spaces around it, but with any tabs.

  std::size_t number() const { return number_; }

  /// "file:line"
  std::string place() const;

 private:
  const std::string& name_;
  std::string_view rest_;
  std::string_view line_;
  std::size_t number_ = 0;
};

struct Name {
  std::string text{};
  bool quoted = false;
};

struct WrittenAtom {
  Name relation{};
  std::array<Name, 2> arguments{};
};

/// Reads from the front of a text, past any spaces. It throws InputError with a cause, but no place.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  WrittenAtom atom();

  /// A name in quotes, in which a doubled quote stands for one; or else all up to one of `ends` outside parentheses.
  Name name(std::string_view ends);

  bool take(std::string_view word);
  void expect(std::string_view word, std::string_view where);

  /// Whether nothing is left but a comment.
  bool at_end();
  void expect_end();

 private:
  std::string found() const;

  std::string_view rest_;
};

/// The name, quoted where a Scanner needs that to read it back.
std::string written(std::string_view name, bool force_quotes = false);

}  // namespace rollick::logic
