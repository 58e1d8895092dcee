import struct

import msgpack
from websockets.sync.client import connect

with connect("ws://127.0.0.1:8000/ws/demo/viewer", proxy=None) as socket:
    socket.send(msgpack.packb({"type": "hello", "version": 1}))
    for _ in range(100):
        message = msgpack.unpackb(socket.recv())
        if message["type"] == "skeleton":
            knee = message["names"].index("LeftLowerLeg")
        elif message["type"] == "pose" and message["tracked"]:
            print("LeftLowerLeg", struct.unpack_from("<4f", message["rotations"], 16 * knee))
