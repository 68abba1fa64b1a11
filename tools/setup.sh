# shellcheck shell=bash
# The set-up that tools/run, tools/test and .ci/run share. It writes to standard error alone.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build_dir=$(realpath -m "${CNN_CIFAR_BUILD_DIR:-$root/build}")

build_packages=(
  cmake doctest-dev g++ libcli11-dev libfmt-dev libjpeg-dev libonnx-dev libprotobuf-dev libstb-dev
  libwebp-dev ninja-build nlohmann-json3-dev ocl-icd-opencl-dev opencl-clhpp-headers pkg-config
)
# PoCL runs OpenCL on the CPU, for machines that have no driver.
if [[ -z ${OCL_ICD_VENDORS:-}${OCL_ICD_FILENAMES:-}$(compgen -G '/etc/OpenCL/vendors/*.icd') ]]; then
  build_packages+=(pocl-opencl-icd)
fi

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

# build TARGET [CMAKE-OPTION...]
build() {
  install_missing "${build_packages[@]}"
  # CMake writes this file only once it has succeeded, and from then on reruns itself.
  if (($# > 1)) || [[ ! -e $build_dir/cmake_install.cmake ]]; then
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$build_dir" --log-level=WARNING "${@:2}"
  fi
  cmake --build "$build_dir" --parallel "$(nproc)" --target "$1"
} >&2 </dev/null
