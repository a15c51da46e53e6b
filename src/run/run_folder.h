#pragma once

#include <string>

#include "core/files.h"

namespace rollick {

/// A run's folder, held against other processes while this lives.
class RunFolder {
 public:
  /// Makes `path` a run's folder by writing `config` into it. With no path, makes runs/`name`-N for the first free N.
  /// Throws InputError if it cannot be written or already holds a run.
  static RunFolder create(const Path& path, const std::string& name, const std::string& config);

  /// Throws InputError unless `path` holds a run that no other process is using.
  static RunFolder open(const Path& path);

  const Path& path() const { return path_; }
  Path config() const;
  Path policy() const;
  Path best_policy() const;
  Path metrics() const;
  Path checkpoints() const;

 private:
  explicit RunFolder(const Path& path) : path_(path), lock_(path) {}

  Path path_;
  FolderLock lock_;
};

/// The policy file that a RUN argument stands for: a folder's last policy, or the file itself. Throws InputError.
Path policy_path(const Path& run);

}  // namespace rollick
