#!/bin/sh
# Unpacks Debian's libfaketime, with which tests give a node a wrong clock.
set -eu

tools="${COMEM_TEST_TOOLS:-$HOME/.cache/comem-test-tools}/cli"
[ -f "$tools/libfaketimeMT.so.1" ] && exit 0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# The distribution's release fixes the version.
apt-get download libfaketime || { apt-get update && apt-get download libfaketime; }
dpkg-deb --extract libfaketime_*.deb unpacked
mkdir -p "$tools"
cp unpacked/usr/lib/*/faketime/libfaketimeMT.so.1 "$tools/"
