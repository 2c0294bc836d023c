#!/usr/bin/env bash
# Unpacks the headers of HIP and hipBLASLt into build/hip-headers, from the Debian mirror that this
# system uses. Only Debian unstable has them. The system's packages and lists are left alone.
set -euo pipefail
cd "$(dirname "$0")/.."

target=$PWD/build/hip-headers
[[ ! -d $target/include ]] || exit 0
# shellcheck disable=SC2016 # It is apt's own placeholder.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial cache
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror unstable main" >sources.list
apt=(timeout 120 apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
  -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache" -o Acquire::Languages=none
  -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" download libamdhip64-dev libhipblas-common-dev libhipblaslt-dev
for package in *.deb; do
  echo "Unpacking the headers of $package"
  dpkg --extract "$package" unpacked
done
mkdir -p "$target"
mv unpacked/usr/include "$target"
