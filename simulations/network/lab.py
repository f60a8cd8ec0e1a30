"""Hosts, switches and NAT routers, each a network namespace inside one sealed user namespace."""

from __future__ import annotations

import fcntl
import heapq
import os
import random
import select
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from itertools import count

PATIENCE = 90.0
"""Seconds that anything may take on a busy machine."""

_SEALED = "COMEM_LAB_SEALED"
_TUNSETIFF = 0x400454CA
_IFF_TUN_NO_PI = 0x1001
_serial = count()


def seal() -> None:
    """Runs this program again with no way out to a real network, and no way for a child to outlive it."""
    if os.environ.get(_SEALED) and os.getpid() == 1:
        run("ip link set lo up")
        return
    os.environ[_SEALED] = "1"
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    flags = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    os.execvp("unshare", ["unshare", *flags, sys.executable, "-B", *sys.argv])


def run(command: str) -> None:
    subprocess.run(command.split(), check=True)


def until(what: str, condition: Callable[[], bool], pause: float = 0.2) -> float:
    """Polls until the condition holds, and returns how many seconds that took."""
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > PATIENCE:
            raise TimeoutError(what)
        time.sleep(pause)
    return time.monotonic() - start


class Host:
    """A machine with a loopback interface, and at first no other."""

    def __init__(self) -> None:
        holder = ["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"]
        self._holder = subprocess.Popen(holder, stdout=subprocess.PIPE)
        assert self._holder.stdout is not None
        self._holder.stdout.readline()
        self.pid = self._holder.pid
        self.run("ip link set lo up")

    def inside(self, words: list[str]) -> list[str]:
        return ["nsenter", "--target", str(self.pid), "--net", *words]

    def run(self, command: str, stdin: str = "") -> str:
        words = self.inside(command.split())
        return subprocess.run(words, input=stdin, check=True, text=True, stdout=subprocess.PIPE).stdout

    def set_address(self, address: str, interface: str = "eth0") -> None:
        self.run(f"ip -4 address flush dev {interface}")
        self.run(f"ip address add {address}/24 dev {interface}")
        self.run(f"ip link set {interface} up")
        self.run(f"ip route replace 224.0.0.0/4 dev {interface}")

    def filter(self, rule: str) -> None:
        """Makes this the host's one nftables rule for incoming packets."""
        chain = f"chain input {{ type filter hook input priority 0; {rule}; }}"
        self.run("nft -f -", f"flush ruleset\ntable inet host {{\n{chain}\n}}")

    def bytes_sent(self, interface: str) -> int:
        for line in self.run("cat /proc/net/dev").splitlines():
            name, _, counters = line.partition(":")
            if name.strip() == interface:
                return int(counters.split()[8])
        raise LookupError(interface)


class Switch:
    """One Ethernet segment."""

    def __init__(self) -> None:
        self._name = f"switch{next(_serial)}"
        run(f"ip link add {self._name} type bridge mcast_snooping 0")
        run(f"ip link set {self._name} up")

    def plug(self, host: Host, address: str, interface: str = "eth0") -> Host:
        port = f"port{next(_serial)}"
        run(f"ip link add name {port} type veth peer name {interface} netns {host.pid}")
        run(f"ip link set {port} master {self._name} up")
        # IPv6 would give the hosts a second way to each other, which no scenario means to test.
        host.run(f"ip link set {interface} addrgenmode none")
        host.set_address(address, interface)
        return host


def behind_nat(internet: Switch, public: str, subnet: str, symmetric: bool) -> Host:
    """A host behind a home router, which keeps source ports unless it is symmetric."""
    router, lan = Host(), Switch()
    internet.plug(router, public, "wan")
    lan.plug(router, f"{subnet}.1", "lan")
    router.run("tee /proc/sys/net/ipv4/ip_forward", "1")
    rules = f"""table ip router {{
        chain nat {{
            type nat hook postrouting priority 100;
            oifname wan masquerade {"fully-random" if symmetric else ""};
        }}
        chain input {{ type filter hook input priority 0; iifname wan drop; }}
        chain forward {{ type filter hook forward priority 0; iifname wan ct state new drop; }}
    }}"""
    router.run("nft -f -", rules)
    host = lan.plug(Host(), f"{subnet}.2")
    host.run(f"ip route add default via {subnet}.1")
    return host


class BadNetwork:
    """Joins hosts by links that delay and lose packets.

    It works on TUN devices, since many kernels that run tests are built without `netem`.
    """

    def __init__(self, addresses: list[str], delay: float, loss: float) -> None:
        self._delay, self._loss = delay, loss
        self._devices: dict[bytes, int] = {}
        self.hosts = [self._attach(address) for address in addresses]
        self.carried = self.lost = 0
        threading.Thread(target=self._carry, daemon=True).start()

    def _attach(self, address: str) -> Host:
        host, name = Host(), f"tun{next(_serial)}"
        device = os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TUN_NO_PI))
        run(f"ip link set {name} addrgenmode none")
        run(f"ip link set {name} netns {host.pid}")
        host.set_address(address, name)
        self._devices[socket.inet_aton(address)] = device
        return host

    def _carry(self) -> None:
        chance = random.Random(1)
        flying: list[tuple[float, int, bytes]] = []
        while True:
            wait = max(0.0, flying[0][0] - time.monotonic()) if flying else None
            for device in select.select(list(self._devices.values()), [], [], wait)[0]:
                packet = os.read(device, 65536)
                target = self._devices.get(packet[16:20])
                if target is None:
                    continue
                if chance.random() < self._loss:
                    self.lost += 1
                else:
                    heapq.heappush(flying, (time.monotonic() + self._delay, target, packet))
            while flying and flying[0][0] <= time.monotonic():
                _, target, packet = heapq.heappop(flying)
                os.write(target, packet)
                self.carried += 1
