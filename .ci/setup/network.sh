#!/bin/sh
# The namespace scenarios need ip and ss (iproute2), nft, and unshare and nsenter (util-linux).
set -eu
PATH="$PATH:/usr/sbin:/sbin"

for program in ip ss nft unshare nsenter; do
    if ! command -v "$program" >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq iproute2 nftables util-linux
        break
    fi
done
