"""Sends each further argument to the WebSocket at the first, then prints every message on a line."""

import sys

from websockets.sync.client import connect

with connect(sys.argv[1], proxy=None) as socket:
    for order in sys.argv[2:]:
        socket.send(order)
    for message in socket:
        print(message, flush=True)
