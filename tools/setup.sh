# shellcheck shell=bash
# The set-up that the scripts of tools/ and .ci/run share. It writes to standard error alone.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build_dir=$(realpath -m "${CNN_CIFAR_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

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

# apt_in FOLDER ARGUMENT...: apt-get with that folder's sources.list, as if nothing were installed.
apt_in() {
  mkdir -p "$1"/{archives,lists}/partial
  apt-get -qq -o Dir::Etc::SourceList="$1/sources.list" -o Dir::Etc::SourceParts=/dev/null \
    -o Dir::State="$1" -o Dir::State::Status=/dev/null -o Dir::Cache="$1" \
    -o APT::Sandbox::User="$(id -un)" "${@:2}"
}

# debian_sources TYPE [RELEASE...]: lines of sources.list for this system's release, and any others.
debian_sources() {
  local mirror
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || { echo "This needs Debian, after an apt-get update." >&2 && return 1; }
  printf '%s\n' "$(debian_release)" "${@:2}" | sort --unique | sed "s|.*|$1 $mirror & main|"
}

debian_release() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

# conda_create PREFIX ARGUMENT...: puts packages of conda-forge there, if there is a client for it.
conda_create() {
  local conda
  conda=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $conda ]]; then
    echo "There is no micromamba, mamba or conda to fetch ${*: -1} with."
    return
  fi
  "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
} >&2 </dev/null

# The provider needs them. They are of the oldest release that it then loads into.
fetch_onnxruntime_headers() {
  [[ -d $root/.cache/onnxruntime/include ]] ||
    conda_create "$root/.cache/onnxruntime" --no-deps 'onnxruntime-cpp=1.24.*=*cpu*'
}

# Puts them on the PATH, from .venv.
prepare_wheel_tools() {
  [[ -e $root/.venv ]] || python3 -m venv "$root/.venv"
  PATH=$root/.venv/bin:$PATH
  pip install --quiet --requirement "$root/tools/requirements-wheel.txt"
}

# notices_of FILE...: Debian's copyright files, and then the licences that those only refer to.
notices_of() {
  local licences
  mapfile -t licences < <(find /usr/share/common-licenses -mindepth 1 |
    grep -xFf <(grep -ohE '/usr/share/common-licenses/[-.[:alnum:]]*[[:alnum:]]' "$@"))
  tail --lines=+1 "$@" "${licences[@]}"
}

# build 'TARGET...' [CMAKE-OPTION...]
build() {
  local targets
  read -ra targets <<<"$1"
  install_missing "${build_packages[@]}"
  # CMake writes this file only once it has succeeded, and from then on reruns itself.
  if (($# > 1)) || [[ ! -e $build_dir/cmake_install.cmake ]]; then
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$build_dir" --log-level=WARNING "${@:2}"
  fi
  cmake --build "$build_dir" --parallel "$jobs" --target "${targets[@]}"
} >&2 </dev/null
