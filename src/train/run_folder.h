#pragma once

#include <functional>
#include <string>
#include <utility>

#include "core/os/files.h"

namespace rollick {

/// A run keeps a copy of the policy that it started from, since the original may move or learn on.
inline constexpr const char* initial_name = "initial.safetensors";

inline constexpr const char* sweep_name = "sweep.json";
inline constexpr const char* solve_name = "solve.json";
inline constexpr const char* config_name = "config.toml";

bool is_sweep(const Path& folder);

/// Whether `solve` has begun there and not ended. Once it has, the folder is a run's.
bool is_unfinished_solve(const Path& folder);

struct ClaimedFolder {
  Path path;
  FolderLock lock;
};

/// The text of a folder's first file, given the folder's path.
using FirstText = std::function<std::string(const Path& folder)>;

/// Takes `path` for a run or a sweep by writing its first `file`. With no path, makes runs/`name`-N for the first free
/// N. Throws InputError if the folder cannot be written or already holds a run or a sweep.
ClaimedFolder claim_folder(const Path& path, const std::string& name, const char* file, const FirstText& text);

/// The paths of a run's files.
class RunFiles {
 public:
  /// Throws InputError unless `path` is a run's folder.
  static RunFiles find(const Path& path);
  static bool exist_in(const Path& path);

  /// Whether a run keeps, or may yet write, a file of its own there.
  static bool owns(const Path& file);

  const Path& path() const { return path_; }
  Path config() const;
  Path policy() const;
  Path best_policy() const;
  Path roles() const { return path_ / "roles"; }        ///< The folder for each role's own policy.
  Path policies() const { return path_ / "policies"; }  ///< This and the next are the folders of a game's series.
  Path games() const { return path_ / "games"; }
  Path metrics() const;
  Path checkpoints() const;
  Path profile() const;
  Path trace() const;
  Path folded_stacks() const;

 protected:
  explicit RunFiles(Path path) : path_(std::move(path)) {}

 private:
  Path path_;
};

/// A run's folder, held against other processes while this lives.
class RunFolder : public RunFiles {
 public:
  /// As `claim_folder`.
  static RunFolder create(const Path& path, const std::string& name, const FirstText& config);

  /// Throws InputError unless `path` holds a run that no other process is using.
  static RunFolder open(const Path& path);

  /// Takes another run's metrics and the policy that it started from.
  void copy_history_from(const RunFiles& other) const;

 private:
  explicit RunFolder(ClaimedFolder folder) : RunFiles(folder.path), lock_(std::move(folder.lock)) {}

  FolderLock lock_;
};

/// The policy file that a RUN argument stands for: a folder's last policy, or the file itself. Throws InputError.
Path policy_path(const Path& run);

}  // namespace rollick
