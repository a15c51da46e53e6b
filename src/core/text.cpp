#include "core/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <sstream>

#include "core/os/system.h"
#include "rollick/error.h"

namespace rollick {
namespace {

char lower(char letter) { return static_cast<char>(std::tolower(static_cast<unsigned char>(letter))); }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(to[j - 1]) ? 0 : 1);
      diagonal = costs[j];
      costs[j] = std::min({replaced, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

std::string_view leaf(std::string_view name) { return name.substr(name.rfind('.') + 1); }

/// Drops a leading plus and each underscore that stands between two digits.
std::string bare_digits(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool separator =
        text[i] == '_' && i > 0 && i + 1 < text.size() && is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (!separator) digits += text[i];
  }
  return digits;
}

std::optional<std::int64_t> parse_integer(const std::string& text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// Reads through a stream, since Apple's library has no from_chars for doubles.
std::optional<double> parse_real(std::string text) {
  std::ranges::transform(text, text.begin(), lower);
  const bool negative = text.starts_with('-');
  const std::string_view magnitude = std::string_view(text).substr(negative ? 1 : 0);
  if (magnitude == "inf" || magnitude == "infinity") return negative ? -HUGE_VAL : HUGE_VAL;
  if (magnitude == "nan") return std::nan("");
  if (text.starts_with('+') || text.find_first_not_of("0123456789.e+-") != std::string::npos) return std::nullopt;
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  double value = 0;
  return stream >> value && stream.eof() ? std::optional(value) : std::nullopt;
}

bool is_plain_word(std::string_view text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [signs](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           signs.find(letter) != std::string_view::npos;
  });
}

struct Character {
  utf8proc_int32_t code;
  std::string_view bytes;

  bool is_control() const {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
  }
};

/// Removes the first character of UTF-8 text. A stray byte counts as U+FFFD, as which a terminal shows it.
Character take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const Character first{length > 0 ? code : 0xfffd, text.substr(0, length > 0 ? static_cast<std::size_t>(length) : 1)};
  text.remove_prefix(first.bytes.size());
  return first;
}

std::string with_escapes(std::string_view text, std::string_view kept) {
  std::string escaped;
  escaped.reserve(text.size());
  while (!text.empty()) {
    const Character next = take_character(text);
    const bool stays = !next.is_control() || kept.find(next.bytes) != std::string_view::npos;
    stays ? escaped += next.bytes : escaped += fmt::format("\\u{:04x}", next.code);
  }
  return escaped;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i > 0 ? separator : "").append(parts[i]);
  return text;
}

std::string on_one_line(std::string_view text) { return with_escapes(text, ""); }
std::string for_terminal(std::string_view text) { return with_escapes(text, "\n\t"); }

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += static_cast<std::size_t>(utf8proc_charwidth(take_character(text).code));
  return width;
}

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> parts;
  int depth = 0;
  char quote = 0;
  for (std::size_t start = 0, i = 0; i <= text.size(); ++i) {
    const char letter = i < text.size() ? text[i] : ',';
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) quote = quote == 0 ? letter : '\0';
    if (quote == 0 && (letter == '[' || letter == '(' || letter == '{')) ++depth;
    if (quote == 0 && (letter == ']' || letter == ')' || letter == '}')) --depth;
    if (i < text.size() && (letter != ',' || depth > 0 || quote != 0)) continue;
    parts.emplace_back(trimmed(text.substr(start, i - start)));
    start = i + 1;
  }
  return parts;
}

std::string in_quotes(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length < text.size() && length > 0 && (text[length] & 0xc0) == 0x80) --length;  // Keep UTF-8 letters whole.
  return fmt::format("'{}{}'", on_one_line(text.substr(0, length)), length < text.size() ? "..." : "");
}

std::string wrapped(std::string text, std::size_t columns) {
  for (std::size_t start = 0; text.size() - start > columns;) {
    std::size_t space = text.rfind(' ', start + columns);
    if (space == std::string::npos || space < start) space = text.find(' ', start);
    if (space == std::string::npos) break;
    text[space] = '\n';
    start = space + 1;
  }
  return text;
}

std::string aligned(const TextTable& table) {
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(on_one_line(row[i])));
  }
  std::string text;
  for (const std::vector<std::string>& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = on_one_line(row[i]);
      text.append("  ").append(cell).append(i + 1 < row.size() ? widths[i] - display_width(cell) : 0, ' ');
    }
    text += '\n';
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), lower);
  return lowered;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return static_cast<unsigned char>(letter) < 0x80; });
}

std::optional<std::string> composed(std::string_view text) {
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes, UTF8PROC_COMPOSE);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owned(bytes, std::free);
  if (size < 0) return std::nullopt;
  return std::string(bytes, bytes + size);
}

std::string utf8_of(std::uint32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data())};
}

std::string_view utf8_content(std::string_view bytes, const std::string& source) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    throw InputError(fmt::format("{}: the file is UTF-16; {}", source, how_to_save_as_utf8));
  }
  return bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::string merged_objects(std::string_view first, std::string_view second) {
  if (first == "{}" || second == "{}") return std::string(first == "{}" ? second : first);
  std::string text(first);
  text.back() = ',';
  text += second.substr(1);
  return text;
}

std::string posix_word(std::string_view text) {
  if (is_plain_word(text, "_-./:=+@")) return std::string(text);
  if (on_one_line(text) != text) {  // Only this kind of quotes has escapes.
    std::string word = "$'";
    while (!text.empty()) {
      const Character next = take_character(text);
      const bool is_escaped = next.is_control() || next.bytes == "'" || next.bytes == "\\";
      for (const char byte : next.bytes)
        is_escaped ? word += fmt::format("\\{:03o}", static_cast<unsigned char>(byte)) : word += byte;
    }
    return word + "'";
  }
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string windows_word(std::string_view text) {
  if (is_plain_word(text, "_-./:=+\\")) return std::string(text);
  std::string word = "\"";
  std::size_t backslashes = 0;  // They are doubled only before a quote.
  for (const char letter : text) {
    if (letter == '"') word.append(backslashes, '\\') += '"';
    word += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return word.append(backslashes, '\\') + '"';
}

std::string shell_word(std::string_view text) { return on_windows ? windows_word(text) : posix_word(text); }

std::string name_hint(std::string_view wrong, const std::vector<std::string>& valid, std::string_view otherwise) {
  wrong = wrong.substr(0, 100);
  const std::string* nearest = nullptr;
  std::pair least{std::string::npos, std::string::npos};
  for (const std::string& name : valid) {
    const std::size_t whole = edit_distance(wrong, name);
    const std::pair distance{std::min(whole, 1 + edit_distance(leaf(wrong), leaf(name))), whole};
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr && least.first <= std::max<std::size_t>(2, (leaf(wrong).size() + 1) / 2)) {
    return fmt::format("did you mean '{}'?", *nearest);
  }
  if (valid.size() > 12 && !otherwise.empty()) return std::string(otherwise);
  return "expected one of " + joined(valid, ", ");
}

std::optional<double> parse_number(std::string_view text) {
  std::string digits = bare_digits(trimmed(text));
  const std::size_t suffix = digits.empty() ? std::string::npos : std::string_view("kKMG").find(digits.back());
  if (suffix != std::string::npos) {
    digits.pop_back();
    digits += std::array{"e3", "e3", "e6", "e9"}[suffix];
  }
  return parse_real(digits);
}

std::optional<std::int64_t> parse_count(std::string_view text) {
  if (const auto exact = parse_integer(bare_digits(trimmed(text)))) return exact;
  const std::optional<double> number = parse_number(text);
  if (!number || *number != std::floor(*number) || std::abs(*number) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

std::string with_commas(std::int64_t count) {
  std::string text = std::to_string(count);
  const std::size_t first = count < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > first + 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string abbreviated(double count) {
  for (const char* suffix : {"", "k", "M"}) {
    if (count < 999.5) return fmt::format("{:.3g}{}", count, suffix);
    count /= 1000;
  }
  return fmt::format("{:.3g}G", count);
}

std::string as_bytes(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB", "TB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.3g} PB", bytes);
}

std::string as_duration(double seconds) {
  if (seconds > 0 && seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds > 0 && seconds < 0.1) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 60) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
  if (seconds < 3600)
    return fmt::format("{:.0f} min {:.0f} s", std::floor(seconds / 60), std::floor(std::fmod(seconds, 60)));
  return fmt::format("{:.0f} h {:.0f} min", std::floor(seconds / 3600), std::floor(std::fmod(seconds / 60, 60)));
}

std::string as_return(double value) {
  const double size = std::abs(value);
  return size >= 10 && size < 1e9 ? fmt::format("{:.1f}", value) : fmt::format("{:.3g}", value);
}

}  // namespace rollick
