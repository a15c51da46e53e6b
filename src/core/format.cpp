// fmt's implementation, compiled from its headers once. Every other file includes only the light <fmt/core.h>, and
// no fmt library is needed at run time.
#include <fmt/format-inl.h>
