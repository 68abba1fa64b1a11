# shellcheck shell=bash
# The set-up that the scripts of tools/ and .ci/run share. It writes to standard error alone.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build_dir=$(realpath -m "${CNN_CIFAR_BUILD_DIR:-$root/build}")

build_packages=(
  cmake doctest-dev g++ libavif-dev libcli11-dev libfmt-dev libgif-dev libjpeg-dev libonnx-dev
  libpng-dev libprotobuf-dev libstb-dev libtiff-dev libutf8proc-dev libwebp-dev libyaml-dev
  libzip-dev ninja-build nlohmann-json3-dev ocl-icd-opencl-dev opencl-clhpp-headers pkg-config
  zlib1g-dev
)

# An .icd file may outlive the library that it names.
has_driver() {
  local file library
  [[ -z ${OCL_ICD_FILENAMES:-} && ! -f ${OCL_ICD_VENDORS:-} ]] || return 0
  for file in "${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}"/*.icd; do
    [[ -f $file ]] || continue
    library=$(tr -d '[:space:]' <"$file")
    [[ -e $library || -e /usr/lib/$(uname -m)-linux-gnu/$library ]] && return
    [[ $(/sbin/ldconfig --print-cache) == *$'\t'"$library ("* ]] && return
  done
  return 1
}
# PoCL runs OpenCL on the CPU, for machines that have no driver.
has_driver || build_packages+=(pocl-opencl-icd)

# install_missing PACKAGE...
install_missing() {
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>&1) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing missing packages: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
} >&2 </dev/null

# The provider needs them. They are of the oldest release that it then loads into.
fetch_onnxruntime_headers() {
  local prefix=$root/.cache/onnxruntime conda
  [[ ! -d $prefix/include ]] || return 0
  conda=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $conda ]]; then
    echo "There is no micromamba, mamba or conda to fetch ONNX Runtime's headers with."
    return
  fi
  "$conda" create --quiet --yes --no-deps --prefix "$prefix" --override-channels \
    --channel conda-forge 'onnxruntime-cpp=1.24.*=*cpu*'
} >&2 </dev/null

# build TARGET [CMAKE-OPTION...]
build() {
  install_missing "${build_packages[@]}"
  # CMake writes this file only once it has succeeded, and from then on reruns itself.
  if (($# > 1)) || [[ ! -e $build_dir/cmake_install.cmake ]]; then
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$build_dir" --log-level=WARNING "${@:2}"
  fi
  cmake --build "$build_dir" --parallel "$(nproc)" --target "$1"
} >&2 </dev/null
