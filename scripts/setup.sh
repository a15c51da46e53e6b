# shellcheck shell=bash
# The set-up that run, test and lint source. It writes only to standard error, reads no input, keeps the working
# directory, and is silent when there is nothing to do.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." >/dev/null && pwd -P)
python=$root/.venv/bin/python
# shellcheck disable=SC2034 # The scripts read it.
toolchain=(g++ cmake ninja-build ccache libhwy-dev libcli11-dev libtomlplusplus-dev nlohmann-json3-dev libfmt-dev
  libxxhash-dev libprotozero-dev libflatbuffers-dev libutf8proc-dev libcpp-httplib-dev pkg-config)
# shellcheck disable=SC2034 # What the preset `test` adds.
test_libraries=(libgtest-dev libbenchmark-dev python3-dev)

# shellcheck disable=SC2034 # Another MPI on the path does as well.
mpi=(libopenmpi-dev openmpi-bin)
network_tools=(iproute2)

# shellcheck disable=SC2034
clang=(clang-19 libc++-19-dev libc++abi-19-dev)

say() { echo "${0##*/}: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

failures=()

# check NAME COMMAND...: runs the command, and remembers if it fails.
check() {
  local began=$SECONDS
  echo "== $1"
  "${@:2}" || failures+=("$1")
  echo "== $1 took $((SECONDS - began)) s"
}

# Fails if any check did.
report_failures() {
  local failure
  for failure in "${failures[@]}"; do say "FAILED: $failure"; done
  ((${#failures[@]} == 0))
}

# locked NAME COMMAND...: runs the command in the repository's root, while no other script holds the lock NAME.
locked() (
  cd "$root" || exit
  mkdir -p build
  exec 9>"build/$1.lock" >&2 </dev/null
  if command -v flock >/dev/null; then flock 9; fi
  "${@:2}"
)

has_header() { [[ -e /usr/include/$1 || -e /usr/local/include/$1 ]]; }

# Whether what a Debian package provides is here, wherever it came from.
has() {
  case $1 in
    g++) [[ -n ${CXX:-} ]] || command -v c++ || command -v g++ ;;
    ninja-build) command -v ninja ;;
    chromium) command -v chromium || command -v chromium-browser ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    python3-dev) python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' ;;
    libhwy-dev) has_header hwy/highway.h ;;
    libcli11-dev) has_header CLI/CLI.hpp ;;
    libtomlplusplus-dev) has_header toml++/toml.h ;;
    nlohmann-json3-dev) has_header nlohmann/json.hpp ;;
    libfmt-dev) has_header fmt/format-inl.h ;;
    libxxhash-dev) has_header xxhash.h ;;
    libutf8proc-dev) has_header utf8proc.h ;;
    libcpp-httplib-dev) has_header httplib.h ;;
    libprotozero-dev) has_header protozero/pbf_writer.hpp ;;
    libflatbuffers-dev) has_header flatbuffers/flatbuffers.h ;;
    libopenmpi-dev) command -v mpicxx ;;
    openmpi-bin) command -v mpirun ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    *) command -v "$1" || [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1") == installed ]] ;;
  esac &>/dev/null
}

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if [[ $(id -u) != 0 ]]; then
    sudo -n true 2>/dev/null || fail "some packages are missing. Install them, then try again:
  sudo apt-get update && sudo apt-get install $*"
    apt=(sudo -n "${apt[@]}")
  fi
  say "installing $*"
  "${apt[@]}" update || say "the package lists could not all be updated; trying with those at hand"
  "${apt[@]}" install --yes --no-install-recommends "$@" || fail "could not install $*"
}

# need PACKAGE...: installs those that are missing. Without apt it goes on, since CMake finds or fetches libraries.
need() {
  command -v apt-get >/dev/null || return 0
  local package missing=()
  for package in "$@"; do
    has "$package" || missing+=("$package")
  done
  if ((${#missing[@]})); then locked packages apt_install "${missing[@]}"; fi
}

make_venv() {
  say "installing requirements-dev.txt into .venv"
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "python3 must be version 3.11 or later"
  [[ -x $python ]] || python3 -m venv --clear .venv
  "$python" -m pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
  cp requirements-dev.txt .venv/installed.txt
}

# Leaves the pinned Python tools ready to be run as `$python -m TOOL`.
need_venv() {
  [[ -x $python ]] && cmp -s "$root/requirements-dev.txt" "$root/.venv/installed.txt" && return
  need python3 python3-venv
  locked venv make_venv
}

make_libtorch() {
  say "installing requirements-torch.txt into build/libtorch"
  python3 -m venv --clear build/libtorch
  build/libtorch/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --requirement requirements-torch.txt
  cp requirements-torch.txt build/libtorch/installed.txt
}

# Leaves the pinned LibTorch where the preset `optional` looks for it.
need_libtorch() {
  need_venv
  cmp -s "$root/requirements-torch.txt" "$root/build/libtorch/installed.txt" || locked libtorch make_libtorch
}

make_sb3() {
  say "installing requirements-sb3.txt into build/sb3"
  rm -rf build/sb3
  "$python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --target build/sb3 \
    --requirement requirements-sb3.txt
  cp requirements-sb3.txt build/sb3/installed.txt
}

# Leaves torch and Stable-Baselines3 where tests/torch/importing.py looks for them.
need_sb3() {
  need_libtorch
  cmp -s "$root/requirements-sb3.txt" "$root/build/sb3/installed.txt" || locked sb3 make_sb3
}

make_rocket_league() {
  say "fetching RocketSim's source, and installing requirements-rocket-league.txt, into build/rocket-league"
  local folder=build/rocket-league
  local pip=("$folder/venv/bin/python" -m pip --quiet --disable-pip-version-check)
  rm -rf "$folder"
  python3 -m venv "$folder/venv"
  "${pip[@]}" download --no-deps --requirement requirements-rocketsim.txt --dest "$folder"
  mv "$folder"/*.tar.gz "$folder/rocketsim.tar.gz"
  "${pip[@]}" install --no-deps --requirement requirements-rocket-league.txt --target "$folder"
  cat requirements-rocketsim.txt requirements-rocket-league.txt >"$folder/installed.txt"
}

# Leaves RocketSim's archive where the preset `optional` looks for it, and the meshes where the module does.
need_rocket_league() {
  cat "$root"/requirements-rocket{sim,-league}.txt | cmp -s - "$root/build/rocket-league/installed.txt" && return
  need python3 python3-venv
  locked rocket-league make_rocket_league
}

# Passes on Ninja's output, less what it says when idle. On a terminal, each step's line replaces the last.
show_progress() {
  local line erase=''
  while IFS= read -r line; do
    case $line in *'Re-checking globbed directories...' | 'ninja: no work to do.') continue ;; esac
    if [[ -t 1 && $line == \[[0-9]*/[0-9]*\]* ]]; then
      printf '%s%.79s' "$erase" "$line"
      erase=$'\r\e[K'
    else
      printf '%s%s\n' "$erase" "$line"
      erase=''
    fi
  done
  printf '%s' "$erase"
}

configure_and_build() {
  local preset=$1 folder=build/$1
  if ! has cmake || ! has ninja-build; then fail "building needs CMake 3.25 or later, Ninja and a C++20 compiler"; fi
  export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 # Clones in different folders share compiled files.
  # A build folder that was copied along with the tree would go on building the original's sources.
  if [[ ! -e $folder/build.ninja || CMakePresets.json -nt $folder/build.ninja ]] ||
    ! grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$folder/CMakeCache.txt"; then
    say "setting up $folder; the first build takes a few minutes"
    rm -f "$folder/build.ninja"
    local log
    log=$(cmake --preset "$preset" --fresh 2>&1) || fail "CMake could not set up $folder:"$'\n'"$log"
  fi
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:2}" | show_progress || fail "the build in $folder failed"
}

# build PRESET TARGET...
build() { locked "$1" configure_and_build "$@"; }
