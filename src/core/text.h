#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rollick {

std::string_view trimmed(std::string_view text);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

/// Splits at the commas that are outside brackets and quotes, and trims each part.
std::vector<std::string> split_at_commas(std::string_view text);

/// Text from outside, fit for a one-line message: in single quotes, shortened, with control characters escaped.
std::string in_quotes(std::string_view text);

/// `text` with each control character written as an escape. So are the marks that reverse the direction of text.
std::string on_one_line(std::string_view text);

/// The same, but line breaks and tabs stay. Such text cannot command a terminal.
std::string for_terminal(std::string_view text);

/// The columns that a terminal gives to text that has no control character.
std::size_t display_width(std::string_view text);

/// `text` with spaces turned into line breaks, so that no line is longer than `columns` unless one word is.
std::string wrapped(std::string text, std::size_t columns);

using TextTable = std::vector<std::vector<std::string>>;

/// The rows as indented lines, with their columns lined up and their control characters escaped.
std::string aligned(const TextTable& table);

/// With A to Z in lower case.
std::string lower_case(std::string_view text);

bool is_ascii(std::string_view text);

/// `text` in Unicode's form NFC. Nothing if it is not UTF-8.
std::optional<std::string> composed(std::string_view text);

/// One code point's bytes.
std::string utf8_of(std::uint32_t code);

inline constexpr std::string_view how_to_save_as_utf8 =
    "save it as UTF-8, which Save As offers under Encoding in an editor, and as 'CSV UTF-8' in Excel";

/// A text file's bytes, less a byte order mark. Throws InputError, starting with `source`, if they are UTF-16.
std::string_view utf8_content(std::string_view bytes, const std::string& source);

/// The members of two JSON objects in one. Each text has no space around its braces.
std::string merged_objects(std::string_view first, std::string_view second);

/// `text` as one word of a command: for a POSIX shell, for Windows, and for the system that this runs on.
std::string posix_word(std::string_view text);
std::string windows_word(std::string_view text);
std::string shell_word(std::string_view text);

/// "did you mean 'x'?" for the valid name nearest to `wrong`. If none is near, it lists them or, when they are many,
/// gives `otherwise`. The part of a name after its last dot counts as a spelling of it.
std::string name_hint(std::string_view wrong, const std::vector<std::string>& valid, std::string_view otherwise = {});

/// Reads a number as people write it: 0.5, 1e6, 1_000_000, 250k, 1M, 2G.
std::optional<double> parse_number(std::string_view text);

/// The same for a whole number. Plain digits are exact over the whole range.
std::optional<std::int64_t> parse_count(std::string_view text);

std::string with_commas(std::int64_t count);  ///< 1,234,567
std::string abbreviated(double count);        ///< 1.23M
std::string as_bytes(double bytes);           ///< 1.5 GB
std::string as_duration(double seconds);      ///< 1.5 us, 0.42 s, 3 min 20 s
std::string as_return(double value);          ///< -182.4, 0.731

}  // namespace rollick
