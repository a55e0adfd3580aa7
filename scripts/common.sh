# What the scripts share. Source it; it prints to standard error only.
# shellcheck shell=bash disable=SC2034  # The scripts use its variables.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build=$(realpath -m "${CUGAT_BUILD:-$root/build}")
if [[ -z ${CUGAT_DATA:-} && -d $root/../shared/data ]]; then
  CUGAT_DATA=$(realpath "$root/../shared/data")
  export CUGAT_DATA
fi
if [[ -d /usr/local/cuda/bin ]]; then PATH=$PATH:/usr/local/cuda/bin; fi

build_packages=(g++ cmake ninja-build libcli11-dev libcsv-dev libcurl4-openssl-dev libfast-float-dev
  libfmt-dev libsqlite3-dev libssl-dev libutf8proc-dev libutfcpp-dev libyaml-cpp-dev libzip-dev
  nlohmann-json3-dev robin-map-dev zlib1g-dev ca-certificates)
test_packages=(libbenchmark-dev libboost-context-dev libgmock-dev libgtest-dev)

say() { echo "== $*" >&2; }

# Installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "there is no apt-get here; this needs what Debian calls: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get -qq update >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y --no-install-recommends install "${missing[@]}" >/dev/null
}

# install_python_packages GROUP installs that group of pyproject.toml into $build/venv.
install_python_packages() {
  [[ -x $build/venv/bin/pip ]] || python3 -m venv "$build/venv"
  "$build/venv/bin/pip" install --quiet --disable-pip-version-check uv
  VIRTUAL_ENV=$build/venv "$build/venv/bin/uv" pip install --quiet --group "$root/pyproject.toml:$1"
}

# cuda_architectures 80 90 gives CMake's list for the machine code of those that nvcc knows. sm_80's
# also serves sm_86 and sm_89. Any other card compiles the PTX when it first starts.
cuda_architectures() {
  local known each
  known=$(nvcc --list-gpu-code)
  for each in "$@"; do
    ! grep -qx "sm_$each" <<<"$known" || printf '%s-real;' "$each"
  done
  echo 75-virtual
}

# share_objects FOLDER lets a build there, and one in any folder beside it, share objects through
# ccache. It hashes the checkout's path relative to FOLDER, and also the locale, which Python would
# change for the compilers under pip if none is set.
share_objects() { export CCACHE_BASEDIR=$1 PYTHONCOERCECLOCALE=0; }

# configure FOLDER [CMAKE OPTIONS]
configure() {
  local folder=$1 generator=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING -DCUGAT_NATIVE=OFF "$@" >&2
}

# compile FOLDER [CMAKE BUILD OPTIONS]
compile() { cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2; }
