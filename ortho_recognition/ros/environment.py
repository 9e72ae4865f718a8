"""Environment variables that ROS and the numeric libraries read when they load. This module loads neither."""

import os
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from ortho_recognition.runtime.allocator import keep_freed_memory

HERE = Path(__file__).parent
LARGE_MESSAGE_PROFILE = HERE / "fastdds_shm.xml"
LOOPBACK_PROFILE = HERE / "fastdds_loopback.xml"
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
DATA_PORT_OFFSETS = range(51, 200, 2)  # within the domain's 250 ports, clear of discovery's even ones
TRANSPORTS_VARIABLE = "FASTDDS_BUILTIN_TRANSPORTS"
OUTWARD_VARIABLES = (
    TRANSPORTS_VARIABLE,
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_LOCALHOST_ONLY",
    "CYCLONEDDS_URI",
    "GZ_RELAY",
)


def profile_variable() -> str:
    """Fast DDS renamed it after Jazzy."""
    return PROFILE_VARIABLES[os.environ.get("ROS_DISTRO") == "jazzy"]


def large_message_advice() -> str:
    if is_isolated():
        return "A simulated camera may just be slow to start"
    if "cyclone" in os.environ.get("RMW_IMPLEMENTATION", ""):
        return "Run `sudo sysctl net.core.rmem_max=16777216`, and set SocketReceiveBufferSize in CYCLONEDDS_URI to 16MB"
    if transports := os.environ.get(TRANSPORTS_VARIABLE):
        return f"The driver needs {TRANSPORTS_VARIABLE}={transports} too; or use its depth image, not its cloud"
    settings = " ".join(f"{name}={LARGE_MESSAGE_PROFILE}" for name in PROFILE_VARIABLES)
    return (
        f"In the driver's shell, run `export {settings}` and restart the driver; or use its depth image, not its cloud"
    )


def tune_for_streaming() -> None:
    """For a process that sends or takes camera frames. Whatever the user has set is left alone."""
    if not _has_own_transports():
        os.environ[profile_variable()] = str(LARGE_MESSAGE_PROFILE)
    _see_every_topic()
    # Each node gets one core's worth of threads; idle ones would spin on the other node's core.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1" if len(os.sched_getaffinity(0)) < 6 else "2")
    keep_freed_memory()


def tune_for_talking() -> None:
    """For a short-lived client, which the burst of discovery would otherwise overflow and hold up for seconds."""
    if not _has_own_transports():
        os.environ[TRANSPORTS_VARIABLE] = "DEFAULT?sockets_size=4MB"
    _see_every_topic()


def on_a_fresh_port[Node](make_node: Callable[[], Node]) -> Node:
    """Make the process's first node, on another port for its data than a crashed forerunner is likely to have had.

    Fast DDS's writers delete a dead reader's shared memory by its port, even once a new reader has taken that over.
    """
    profile = os.environ.get(profile_variable(), "")
    if profile not in (str(LARGE_MESSAGE_PROFILE), str(LOOPBACK_PROFILE)):
        return make_node()
    port = f"<port><offsetd3>{random.SystemRandom().choice(DATA_PORT_OFFSETS)}</offsetd3></port>"
    with tempfile.NamedTemporaryFile(suffix=".xml", buffering=0) as copy:
        copy.write(Path(profile).read_text().replace("</rtps>", f"{port}</rtps>").encode())
        os.environ[profile_variable()] = copy.name
        try:
            return make_node()
        finally:
            os.environ[profile_variable()] = profile


def isolate(scratch: Path) -> None:
    """Keep this process and its children off the network, off the caller's ROS domain and out of the user's files."""
    for name in OUTWARD_VARIABLES + PROFILE_VARIABLES:
        os.environ.pop(name, None)
    domains = [str(domain) for domain in range(20, 101) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ.update(
        {profile_variable(): str(LOOPBACK_PROFILE)},
        ROS_DOMAIN_ID=random.SystemRandom().choice(domains),
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
        # LOCALHOST would add a transport of its own that listens on every interface.
        ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",
        GZ_IP="127.0.0.1",
        GZ_PARTITION=scratch.name,
        TMPDIR=str(scratch),
        ROS_LOG_DIR=str(scratch / "log"),
        XDG_DATA_HOME=str(scratch / "data"),
        XDG_STATE_HOME=str(scratch / "state"),
    )


def is_isolated() -> bool:
    return os.environ.get(profile_variable()) == str(LOOPBACK_PROFILE)


def _has_own_transports() -> bool:
    return any(name in os.environ for name in (*PROFILE_VARIABLES, TRANSPORTS_VARIABLE))


def _see_every_topic() -> None:
    """A discovery server tells a plain client only of the topics that it already uses, so no camera could be found."""
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        os.environ.setdefault("ROS_SUPER_CLIENT", "TRUE")
