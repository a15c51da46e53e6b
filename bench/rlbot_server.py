"""A stand-in for RLBot's server, on loopback. It encodes with rlbot-flatbuffers, and simulates with rocketsim."""

import os
import random
import socket
import struct
import subprocess
from collections.abc import Sequence
from typing import Any

import numpy as np
import rlbot_flatbuffers as flat
from rlgym.rocket_league.common_values import BOOST_LOCATIONS
from rlgym.rocket_league.sim import RocketSimEngine
from rlgym.rocket_league.state_mutators import FixedTeamSizeMutator, KickoffMutator

AXES = ("throttle", "steer", "pitch", "yaw", "roll")
BUTTONS = ("jump", "boost", "handbrake")
# As RLBot sorts them, with one more that the standard field has not.
PADS = sorted([*enumerate(BOOST_LOCATIONS), (-1, (500.0, 0.0, 70.0))], key=lambda pad: (pad[1][1], pad[1][0]))


def kickoff(team_size: int, seed: int) -> RocketSimEngine:
    """Each step of it is a tick, in which the controls of the step before still hold."""
    random.seed(seed)
    engine = RocketSimEngine(rlbot_delay=True)
    state = engine.create_base_state()
    FixedTeamSizeMutator(team_size, team_size).apply(state, {})
    KickoffMutator().apply(state, {})
    for car in state.cars.values():
        car.on_ground = True
    engine.set_state(state, {})
    return engine


def physics_of(body: Any, turned: bool = True) -> flat.Physics:  # noqa: ANN401
    return flat.Physics(
        flat.Vector3(*body.position),
        flat.Rotator(*body.euler_angles) if turned else None,
        flat.Vector3(*body.linear_velocity),
        flat.Vector3(*body.angular_velocity),
    )


def packet_of(engine: RocketSimEngine, frame: int, phase: flat.MatchPhase = flat.MatchPhase.Active) -> flat.GamePacket:
    players = []
    for agent, car in engine.state.cars.items():
        last = engine._cars[agent].get_state().last_controls
        air = flat.AirState.Dodging if car.is_flipping else flat.AirState.InAir
        air = flat.AirState.Jumping if car.is_jumping else flat.AirState.OnGround if car.on_ground else air
        players.append(
            flat.PlayerInfo(
                physics_of(car.physics),
                air_state=air,
                dodge_timeout=1.25 - car.air_time_since_jump
                if car.has_jumped and car.has_flip and not car.on_ground
                else -1,
                demolished_timeout=car.demo_respawn_timer or -1,
                is_supersonic=car.is_supersonic,
                team=car.team_num,
                boost=car.boost_amount,
                last_input=flat.ControllerState(*(getattr(last, name) for name in AXES + BUTTONS)),
                has_jumped=car.has_jumped,
                has_double_jumped=car.has_double_jumped,
                has_dodged=car.has_flipped,
                dodge_elapsed=car.flip_time,
            )
        )
    pads = []
    for index, (_, _, height) in PADS:
        left = float(engine.state.boost_pad_timers[index]) if index >= 0 else 1.0
        pads.append(flat.BoostPadState(left == 0, left and (10 if height > 71 else 4) - left))
    ball = flat.BallInfo(physics_of(engine.state.ball, turned=False))
    return flat.GamePacket(players, pads, [ball], flat.MatchInfo(match_phase=phase, frame_num=frame))


def opening(players: Sequence[int]) -> list[Any]:
    return [
        flat.MatchConfiguration(),
        flat.FieldInfo([flat.BoostPad(flat.Vector3(*place), place[2] > 71) for _, place in PADS]),
        flat.ControllableTeamInfo(0, [flat.ControllableInfo(index, 100 + index) for index in players]),
    ]


def framed(message: object) -> bytes:
    body = message if isinstance(message, bytes) else flat.CorePacket(message).pack()
    return struct.pack(">H", len(body)) + body


class Server:
    """Starts a bot as RLBot would, and takes its connection."""

    def __init__(self, command: Sequence[object], **options: Any) -> None:  # noqa: ANN401
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(60)
            address = {"RLBOT_SERVER_IP": "127.0.0.1", "RLBOT_SERVER_PORT": str(listener.getsockname()[1])}
            self.bot = subprocess.Popen(
                [str(word) for word in command],
                env=os.environ | address | {"RLBOT_AGENT_ID": "test/bot"},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                **options,
            )
            self.socket = listener.accept()[0]
        self.socket.settimeout(60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.incoming = self.socket.makefile("rb")
        self.settings = self.receive()

    def send(self, *messages: object) -> None:
        self.socket.sendall(b"".join(map(framed, messages)))

    def receive(self) -> Any:  # noqa: ANN401
        return flat.InterfacePacket.unpack(self.incoming.read(*struct.unpack(">H", self.incoming.read(2)))).message

    def receive_controls(self) -> tuple[int, np.ndarray[Any, Any]]:
        """The player, and a row as RLGym has it."""
        message = self.receive()
        row = [getattr(message.controller_state, name) for name in AXES + BUTTONS]
        return message.player_index, np.array([row], np.float32)

    def close(self) -> tuple[int, str, str]:
        """The bot's exit status, output and errors."""
        self.incoming.close()
        self.socket.close()
        output, errors = self.bot.communicate(timeout=60)
        return self.bot.returncode, output, errors
