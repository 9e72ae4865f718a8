"""A process that ends without leaving the ROS graph can make Fast DDS's shared memory hang the others."""

from helpers import eventually
from running import new_namespace, running

from ortho_recognition.ros.client import Client


def test_a_node_that_is_stopped_while_it_starts_leaves_the_graph():
    def is_listed():
        return ("perception", namespace) in client.node.get_node_names_and_namespaces()

    with Client(namespace := new_namespace()) as client, running("node", "perception", namespace=namespace) as run:
        eventually(is_listed, 60, pause=0.002)
        assert run.stop() == 0
        eventually(lambda: not is_listed(), 10)  # one that merely vanished stays listed for 20 s
