"""Queue depths that the node and its client share. The default of 10 loses part of a burst."""

from rclpy.qos import DurabilityPolicy, QoSProfile

from frameblend_ros.records import KEPT_ALERTS, MAX_ANSWER_TOKENS

REQUESTS = QoSProfile(depth=1024)  # a client's queue also fills with the replies to other clients
ANSWERS = QoSProfile(depth=100)
FEEDBACK = QoSProfile(depth=MAX_ANSWER_TOKENS)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ALERTS = QoSProfile(depth=KEPT_ALERTS, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ACTION_SERVICES = {f"{name}_service_qos_profile": REQUESTS for name in ("goal", "result", "cancel")}
