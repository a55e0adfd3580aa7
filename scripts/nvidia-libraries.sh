# Lets programs that were built elsewhere find cuBLAS, cuSPARSE and nvJitLink. Source it after
# common.sh. It also sets $python.
# shellcheck shell=bash disable=SC2154  # common.sh sets $build.

python=${PYTHON:-$build/venv/bin/python}
[[ -n ${PYTHON:-} || -x $python ]] || python=python3

# A toolkit outside /usr/local/cuda, then pip's wheels: nvidia/cu13/lib, or for CUDA 12 a folder
# for each library.
nvidia_library_folders() {
  local nvcc
  [[ -z ${CUDA_HOME:-} ]] || echo "$CUDA_HOME/lib64"
  ! nvcc=$(command -v nvcc) || echo "${nvcc%/*}/../lib64"
  "$python" -c 'import pathlib, sys
for path in sys.path:
    for folder in sorted(pathlib.Path(path).glob("nvidia/*/lib")):
        print(folder.resolve())' 2>/dev/null || true
}

# find_nvidia_libraries PROGRAM adds to LD_LIBRARY_PATH the folders that hold what it lacks.
find_nvidia_libraries() {
  local folder library
  [[ $(ldd "$1" 2>/dev/null) == *'not found'* ]] || return 0
  while read -r folder; do
    for library in $(ldd "$1" | sed -n 's/ => not found//p'); do
      [[ -e $folder/$library ]] || continue
      export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder
      break
    done
  done < <(nvidia_library_folders)
}
