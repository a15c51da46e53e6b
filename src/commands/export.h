#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/stored_policy.h"

namespace rollick {

struct ExportRequest {
  Path out{};
  std::string format{};     ///< Empty: onnx if `out` ends in .onnx, and otherwise rollick.
  std::string precision{};  ///< Empty: the policy's own.
  std::optional<EnvChoice> env{};
  std::vector<Setting> given{};
};

struct Exported {
  struct File {
    Path path;
    std::size_t bytes;
  };

  std::string format;
  Precision precision;
  std::vector<File> files{};
  std::size_t original_bytes = 0;
  std::optional<double> agreement{};  ///< Empty in fp32, where no weight changes.
  std::size_t states = 0;
  bool visited = false;  ///< The states came from the env, and were not random.

  std::string json() const;
};

/// Throws InputError before it writes anything.
Exported export_policy(const StoredPolicy& stored, const ExportRequest& request);

}  // namespace rollick
