#pragma once

#include <string>
#include <vector>

namespace rollick {

/// Writes to standard output, on the first rank only, with control characters escaped.
void print(const std::string& text);

/// How the user starts rollick, as one word for a shell.
std::string program_name();

/// The line that ends a command's output: the next command to paste, with these words.
std::string next_words(const std::vector<std::string>& words);

}  // namespace rollick
