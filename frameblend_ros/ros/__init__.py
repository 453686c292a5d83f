"""The node and its clients. All of it needs ROS."""

from importlib.util import find_spec

from frameblend_ros.errors import UserError

if not (find_spec("rclpy") and find_spec("frameblend_ros.msg")):
    raise UserError(
        "This needs ROS 2 and the built package. Source a workspace that has frameblend_ros, "
        "or run the command through `./dev run`."
    )
