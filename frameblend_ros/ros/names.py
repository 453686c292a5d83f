"""Checks the ROS names that users type."""

from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.validate_full_topic_name import validate_full_topic_name

from frameblend_ros.errors import UserError


def full_name(node: Node, name: str) -> str:
    """Return the name as the graph knows it, with the node's namespace and remappings applied."""
    try:
        validate_full_topic_name(expand_topic_name(name, node.get_name(), node.get_namespace()))
    except (NameValidationException, ValueError) as error:
        raise UserError(f"{name!r} is not a valid ROS name: {error}") from error
    return node.resolve_topic_name(name)
