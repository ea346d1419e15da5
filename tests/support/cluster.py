"""Three real servers in one JetStream cluster."""

from tests.support.nats import Server, free_port, wait_until
from tests.support.streams import api, stream_info


def keeps_up(replica):
    """Under load a healthy follower is always a little behind."""
    return replica["current"] or (0 < replica["active"] < 10**9 and replica.get("lag", 0) < 100)


class Cluster:
    def __init__(self, folder, jetstream=""):
        ports = [free_port() for _ in range(3)]
        routes = ", ".join(f"nats://127.0.0.1:{port}" for port in ports)
        self.nodes = {
            f"n{number}": Server(
                folder / f"n{number}",
                f"server_name: n{number}\n"
                f"cluster {{ name: test, listen: 127.0.0.1:{port}, routes: [{routes}] }}\n",
                jetstream,
            )
            for number, port in enumerate(ports)
        }
        self.urls = ",".join(node.url for node in self.nodes.values())
        api(self.alive(), "STREAM.NAMES")

    def alive(self, but=None):
        return next(node for node in self.nodes.values() if node.process.poll() is None and node is not but)

    def leader(self, stream="EVENTS"):
        name = wait_until(lambda: stream_info(self.alive(), stream).get("cluster", {}).get("leader"), 60)
        return self.nodes[name]

    def wait_until_current(self, stream="EVENTS"):
        """Until both followers have caught up with the leader."""

        def current():
            replicas = stream_info(self.alive(), stream).get("cluster", {}).get("replicas", [])
            return sum(map(keeps_up, replicas)) == 2

        wait_until(current, 120)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes.values():
            node.kill()
