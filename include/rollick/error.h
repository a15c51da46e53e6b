#pragma once

#include <stdexcept>

namespace rollick {

/// Work that had started could not go on: a NaN, an empty action mask, a full disk.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option, name or file that rollick was given is wrong. The message is one line.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace rollick
