"""A trickle of inserts, updates and deletes on the demo database."""

import random
import time

from .clients import Source

PAUSE_SECONDS = 0.15
STATUSES = ("new", "paid", "shipped", "delivered")


class Workload:
    def __init__(self, source: Source, seed: int | None = None) -> None:
        self._source = source
        self._random = random.Random(seed)
        self._last_order: int = source.value("SELECT MAX(id) FROM dbo.orders")
        self._last_customer: int = source.value("SELECT MAX(id) FROM dbo.customers")

    def step(self) -> None:
        """Commits one change."""
        weights = {
            self._insert_order: 7,
            self._update_order: 7,
            self._delete_order: 2,
            self._insert_customer: 1,
            self._update_customer: 2,
            self._delete_customer: 0.5,
        }
        (change,) = self._random.choices(list(weights), list(weights.values()))
        self._source.execute(change())

    def _some_order(self) -> int:
        return self._random.randint(1, self._last_order)

    def _some_customer(self) -> int:
        return self._random.randint(1, self._last_customer)

    def _insert_order(self) -> str:
        self._last_order += 1
        return (
            "INSERT INTO dbo.orders (id, customer, status, amount, created_at) "
            f"VALUES ({self._last_order}, 'Customer {self._some_customer()}', 'new', "
            f"{self._random.uniform(1, 999):.2f}, SYSUTCDATETIME())"
        )

    def _update_order(self) -> str:
        status = self._random.choice(STATUSES)
        return f"UPDATE dbo.orders SET status = '{status}' WHERE id = {self._some_order()}"

    def _delete_order(self) -> str:
        return f"DELETE FROM dbo.orders WHERE id = {self._some_order()}"

    def _insert_customer(self) -> str:
        self._last_customer = key = self._last_customer + 1
        return (
            "INSERT INTO dbo.customers (id, name, email, country, created_at) "
            f"VALUES ({key}, N'Customer {key}', 'customer{key}@example.com', 'US', SYSUTCDATETIME())"
        )

    def _update_customer(self) -> str:
        email = f"buyer{self._random.randrange(10_000)}@example.com"
        return f"UPDATE dbo.customers SET email = '{email}' WHERE id = {self._some_customer()}"

    def _delete_customer(self) -> str:
        return f"DELETE FROM dbo.customers WHERE id = {self._some_customer()}"


def run(source: Source, seconds: float | None = None) -> None:
    workload = Workload(source)
    began = time.monotonic()
    while seconds is None or time.monotonic() - began < seconds:
        workload.step()
        time.sleep(PAUSE_SECONDS)
