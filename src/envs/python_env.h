#pragma once

// The engine's side of envs that are written in Python. The Python package supplies the other side.

#include <functional>
#include <memory>
#include <string>

#include "core/jobs.h"
#include "core/os/files.h"
#include "envs/env_source.h"

namespace rollick {

/// Opens one Python env, given its env.* options as TOML. Throws InputError.
using PythonOpener = std::function<std::shared_ptr<const BatchedEnv>(const std::string& options)>;

/// What to do with episodes besides scoring them.
struct RenderOptions {
  bool render = false;
  Path record{};

  bool wanted() const { return render || !record.empty(); }
};

struct PythonHost {
  std::function<PythonOpener(const std::string& name)> opener_for;
  std::function<std::unique_ptr<Renderer>(const EnvSource& env, const RenderOptions& rendering)> renderer_for;

  /// Runs each job in a fork of this process, and passes a stop signal on. Empty where forking is not safe.
  std::function<void(const Jobs& jobs)> run_in_processes;
};

/// Call it once, before any other thread uses rollick.
void set_python_host(PythonHost host);

/// Throws InputError, starting with `what`, if this process is not the Python package's.
const PythonHost& python_host(const std::string& what);

std::unique_ptr<EnvBuilder> make_python_builder(PythonOpener opener);

/// While this lives, the name of an object in a Python program stands for that object, on every thread.
class LentPythonEnv {
 public:
  /// Throws InputError if the name is lent already.
  LentPythonEnv(std::string name, PythonOpener opener);
  LentPythonEnv(const LentPythonEnv&) = delete;
  LentPythonEnv& operator=(const LentPythonEnv&) = delete;
  ~LentPythonEnv();

  /// Empty if the name is not lent.
  static PythonOpener find(const std::string& name);

 private:
  std::string name_;
};

inline bool is_python_game(const std::string& name) {
  return name.starts_with("game:") || name.starts_with("openspiel:");
}

/// "gym:ID" and "gym:module:ID" say how to make an env, and "game:module:NAME" and "openspiel:NAME" a game.
/// "python:NAME" only tells people what was passed as an object.
inline bool is_python_name(const std::string& name) { return name.starts_with("gym:") || is_python_game(name); }
inline bool is_python_object(const std::string& name) { return name.starts_with("python:"); }

/// "FILE.py" or "FILE.py:NAME", with or without "gym:" in front.
inline bool names_python_file(const std::string& name) {
  return !is_python_game(name) && (name.ends_with(".py") || name.find(".py:") != std::string::npos);
}

}  // namespace rollick
