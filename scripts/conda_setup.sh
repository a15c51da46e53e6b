# shellcheck shell=bash disable=SC2154 # It is sourced after setup.sh.
# What the ports and the wheels need from beyond Debian 12: conda-forge's tools, and copies of the pinned releases.

make_conda() {
  command -v micromamba >/dev/null || fail "this needs micromamba, to install tools from conda-forge"
  say "installing ${*:2} into build/conda/$1"
  rm -rf "build/conda/$1"
  micromamba create --quiet --yes --root-prefix "$root/build/conda/store" --prefix "$root/build/conda/$1" \
    --override-channels --channel conda-forge "${@:2}"
  echo "${*:2}" >"build/conda/$1/installed.txt"
}

# need_conda NAME PACKAGE...: leaves the packages in build/conda/NAME.
need_conda() {
  grep -qsxF "${*:2}" "$root/build/conda/$1/installed.txt" || locked conda make_conda "$@"
}

# The tag of a library's release in cmake/dependencies.cmake, less any words before the number.
pinned_version() { sed -nE "s/^rollick_pin\($1 \S+ \S+ [a-z-]*([0-9.]+).*/\1/p" "$root/cmake/dependencies.cmake"; }

# Debian 13's source packages have these archives unchanged, so CMake checks their hashes as it would a download's.
copy_archives() {
  local folder=$root/build/releases pair mirror
  # shellcheck disable=SC2016 # apt fills it in.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') || fail "this needs Debian"
  mkdir -p "$folder/apt/lists/partial"
  printf "deb-src $mirror %s main\n" bookworm trixie >"$folder/apt/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  for pair in hwy:highway/trixie json:nlohmann-json3/trixie protozero:protozero/trixie xxhash:xxhash/trixie \
    utf8proc:utf8proc/trixie GTest:googletest/bookworm benchmark:benchmark/trixie; do
    (cd "$folder" && "${apt[@]}" source --download-only --only-source "${pair#*:}" >/dev/null)
    mv "$folder"/*.orig.tar.gz "$folder/${pair%%:*}.tar.gz"
  done
}

# Debian repacks these archives. conda-forge has their headers, which are all that the build takes from them.
copy_headers() {
  local name version package
  for name in cli11 fmt tomlplusplus flatbuffers httplib; do
    version=$(pinned_version $name)
    make_conda "$name" --no-deps "${name/httplib/cpp-httplib}=$version"
    package=$(find build/conda/store/pkgs -type d -name "${name/httplib/cpp-httplib}-$version-*" -print -quit)
    mkdir "build/releases/$name"
    cp -r "$package/include" "$package/info/licenses/LICENSE" "build/releases/$name"
    echo "set(FETCHCONTENT_SOURCE_DIR_${name^^} \${CMAKE_CURRENT_LIST_DIR}/$name)"
  done
  mv build/releases/httplib/include/httplib.h build/releases/httplib # Where its release has it.
}

make_releases() {
  say "copying the pinned releases into build/releases"
  rm -rf build/releases
  copy_archives
  # shellcheck disable=SC2016 # CMake fills it in.
  { copy_headers && echo 'set(ROLLICK_ARCHIVES ${CMAKE_CURRENT_LIST_DIR} CACHE PATH "")'; } >build/releases/releases.cmake
  cp cmake/dependencies.cmake build/releases/installed.txt
}

# Leaves build/releases/releases.cmake, which makes a build take the releases from there instead of downloading them.
need_releases() {
  [[ $(grep -s -A1 '^rollick_pin' "$root/build/releases/installed.txt") == $(grep -A1 '^rollick_pin' "$root/cmake/dependencies.cmake") ]] ||
    locked releases make_releases
}
