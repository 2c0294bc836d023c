#!/usr/bin/env bash
# Unpacks the headers of HIP and hipBLASLt into build/hip-headers, from the Debian mirror that this
# system uses. Only Debian unstable has them. The system's packages and lists are left alone.
set -euo pipefail
cd "$(dirname "$0")/.."

# Unstable keeps no old versions to ask for, so other headers than these are refused instead.
readonly tested_checksum=be556f09dda4ff20fb137ac180759b17cc740dd2beeef57bbebd582e3417cffb

target=$PWD/build/hip-headers
[[ ! -d $target/include ]] || exit 0
# shellcheck disable=SC2016 # It is apt's own placeholder.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | sed -n '\#/debian/$#p' | sed -n 1p)
if [[ -z $mirror ]]; then
  echo "apt knows no Debian mirror to take ROCm's headers from." >&2
  exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial cache
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror unstable main" >sources.list
apt=(timeout 60 apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
  -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache" -o Acquire::Languages=none
  -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" download libamdhip64-dev libhipblas-common-dev libhipblaslt-dev
for package in *.deb; do
  echo "Unpacking the headers of $package"
  dpkg --extract "$package" unpacked
done
checksum=$(find unpacked/usr/include -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256sum)
if [[ ${checksum%% *} != "$tested_checksum" ]]; then
  echo "These headers are untested. To try them, set tested_checksum in $0 to ${checksum%% *}." >&2
  exit 1
fi
mkdir -p "$target"
mv unpacked/usr/include "$target"
