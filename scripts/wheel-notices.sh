# The licences of what scripts/wheel puts in a wheel. Source it after common.sh.
# shellcheck shell=bash

# The headers of these are compiled in.
header_packages=(libcli11-dev libfast-float-dev libutfcpp-dev nlohmann-json3-dev robin-map-dev)

# With a merged /usr, dpkg may know a file under either of its two paths.
package_of() {
  local path
  path=$(realpath "$1")
  dpkg-query --search "*${path#/usr}" | cut -d: -f1
}

# write_notices FOLDER LIBRARY... copies each one's copyright file and the licences that those cite.
write_notices() {
  local folder=$1 library packages=("${header_packages[@]}") package
  shift
  for library in "$@"; do packages+=("$(package_of "$library")"); done
  mkdir -p "$folder"
  for package in "${packages[@]}"; do
    cp -L "/usr/share/doc/$package/copyright" "$folder/$package.txt"
  done
  cp -RL /usr/share/common-licenses "$folder"
  {
    cat <<END
This wheel holds the libraries below, as $(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release) built them.
PACKAGE.txt has the copyright and the licence of each, and common-licenses/ the texts that those cite.
The shared ones are in cugat.libs/, where only their names and search paths were changed, and where you
may replace them. That system's archive has the source of each: apt-get source SOURCE=VERSION.

PACKAGE SOURCE=VERSION
END
    dpkg-query --show --showformat "\${Package} \${source:Package}=\${source:Version}\n" \
      "${packages[@]}" | sort -u
  } >"$folder/README.txt"
}

# write_cuda_notice FOLDER NVCC. The toolkit keeps its licence files in no one place, so CUB's
# notice, which a binary must carry, is taken from the comment that opens its header.
write_cuda_notice() {
  local header
  header=$(find -L "${2%/*}/../include" -path '*/cub/cub.cuh' -print -quit)
  {
    cat <<'END'
This software contains source code provided by NVIDIA Corporation.
The CUDA runtime is linked in, under the CUDA Toolkit's licence: https://docs.nvidia.com/cuda/eula/
Thrust, libcu++ and NVTX are compiled in, under the Apache License 2.0 (common-licenses/Apache-2.0).
CUB is compiled in, under this notice:

END
    sed '/^$/q' "$header"
  } >"$1/nvidia.txt"
}
