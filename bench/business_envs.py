"""Three small business problems, written as people write them: in real units, and with rewards in dollars."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Inventory(gymnasium.Env[Any, Any]):
    """A quarter in a warehouse with three products. Each day takes a truck, or none, and a quantity of each product.
    An order that is too large for its truck is scaled down, and it arrives after two days."""

    CAPACITIES, FARES = (0, 300, 900), (0, 250, 450)
    DEMANDS, PRICES, COSTS = np.array([80.0, 40.0, 20.0]), np.array([12.0, 25.0, 60.0]), np.array([7.0, 15.0, 35.0])
    DAYS = 90

    observation_space = spaces.Dict(
        stock=spaces.Box(0, np.inf, (3,)), on_order=spaces.Box(0, np.inf, (2, 3)), day=spaces.Box(0, DAYS, (1,))
    )
    action_space = spaces.Dict(truck=spaces.Discrete(3), quantities=spaces.Box(0, 500, (3,)))

    def observe(self) -> dict[str, Any]:
        parts = {"stock": self.stock, "on_order": self.on_order, "day": [self.day]}
        return {name: np.array(part, np.float32) for name, part in parts.items()}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:  # noqa: ANN401
        super().reset(seed=seed)
        self.day, self.stock, self.on_order = 0, 3 * self.DEMANDS, np.zeros((2, 3))
        return self.observe(), {}

    def step(self, action: Any) -> Step:  # noqa: ANN401
        truck, order = int(action["truck"]), np.array(action["quantities"], float)
        order *= min(1.0, self.CAPACITIES[truck] / max(order.sum(), 1e-9))
        self.stock = self.stock + self.on_order[0]
        self.on_order = np.array([self.on_order[1], order])
        demand = self.np_random.poisson(self.DEMANDS)
        sold = np.minimum(self.stock, demand)
        self.stock -= sold
        self.day += 1
        losses = self.FARES[truck] + 0.01 * self.COSTS @ self.stock + 2 * (demand - sold).sum()
        return self.observe(), float(self.PRICES @ sold - self.COSTS @ order - losses), self.day == self.DAYS, False, {}


class Pricing(gymnasium.Env[Any, Any]):
    """Sells 120 seats over 40 days, at a price that is set each day. Late buyers pay more, and each flight has its own
    popularity."""

    observation_space = spaces.Box(np.zeros(3, np.float32), np.array([120, 40, 2], np.float32))
    action_space = spaces.Box(50, 600, (1,))

    def observe(self) -> Any:  # noqa: ANN401
        return np.array([self.seats, self.days, self.popularity], np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:  # noqa: ANN401
        super().reset(seed=seed)
        self.seats, self.days, self.popularity = 120, 40, self.np_random.uniform(0.5, 1.5)
        return self.observe(), {}

    def step(self, action: Any) -> Step:  # noqa: ANN401
        price, usual_price = float(action[0]), 260 - 4 * self.days
        sold = min(
            self.seats, int(self.np_random.poisson(8 * self.popularity * np.exp(-((price / usual_price) ** 2) / 2)))
        )
        self.seats -= sold
        self.days -= 1
        return self.observe(), price * sold, self.days == 0 or self.seats == 0, False, {}


class Battery(gymnasium.Env[Any, Any]):
    """A week of a factory's power bill, hour by hour. A battery of 2,000 kWh can buy cheap power and return it when it
    is dear, but loses a tenth on the way. Most of the bill is the factory's own load, which no action changes."""

    observation_space = spaces.Dict(
        charge=spaces.Box(0, 2000, (1,)), price=spaces.Box(0, 1, (1,)), hour=spaces.Discrete(24)
    )
    action_space = spaces.Box(-500, 500, (1,))

    def observe(self) -> dict[str, Any]:
        usual = 0.12 + 0.06 * np.sin(2 * np.pi * (self.time - 12) / 24)
        self.price = float(np.clip(usual + self.np_random.normal(0, 0.02), 0.01, 1))
        return {"charge": np.float32([self.charge]), "price": np.float32([self.price]), "hour": self.time % 24}  # type: ignore[arg-type]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:  # noqa: ANN401
        super().reset(seed=seed)
        self.time, self.charge = 0, 0.0
        return self.observe(), {}

    def step(self, action: Any) -> Step:  # noqa: ANN401
        stored = min(max(float(action[0]), -self.charge), 2000 - self.charge)
        self.charge += stored
        bill = self.price * (800 + (stored / 0.9 if stored > 0 else stored))
        self.time += 1
        return self.observe(), -bill, False, self.time == 168, {}


ENVS = {"inventory": Inventory, "pricing": Pricing, "battery": Battery}
