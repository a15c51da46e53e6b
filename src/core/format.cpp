// fmt's implementation, compiled from its headers once. Every other file includes only the light <fmt/core.h>, and
// no fmt library is needed at run time.
#include <fmt/format-inl.h>

// fmt's headers declare these as instantiated elsewhere.
template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;
