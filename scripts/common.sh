# What scripts/run, scripts/test and scripts/lint share. Source it; it prints to standard error only.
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

# configure FOLDER [CMAKE OPTIONS]
configure() {
  local folder=$1 generator=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING -DCUGAT_NATIVE=OFF "$@" >&2
}

# compile FOLDER [CMAKE BUILD OPTIONS]
compile() { cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2; }
