"""Times a bot through 10 s of a match at 120 packets a second, from a server on loopback: bot_latency.py ROLLICK RUN"""

import json
import sys
import time

import numpy as np

from rlbot_server import Server, framed, kickoff, opening, packet_of


def main(program: str, run: str) -> None:
    server, engine = Server([program, "bot", run, "--json"]), kickoff(1, 0)
    server.send(*opening([0]))
    server.receive()
    trips = []
    for frame in range(1200):
        data = framed(packet_of(engine, frame))
        time.sleep(1 / 120)
        start = time.perf_counter()
        server.socket.sendall(data)
        _, controls = server.receive_controls()
        trips.append(time.perf_counter() - start)
        engine.step(dict.fromkeys(engine.agents, controls), {})
    own = json.loads(server.close()[1])
    deciding = 1e6 * np.percentile(trips[::8], [50, 99])
    print(
        json.dumps(
            {
                "median": 1e6 * own["latency"],
                "p99": 1e6 * own["latency_p99"],
                "trip": deciding[0],
                "trip p99": deciding[1],
            }
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
