# The node's usual settings, at their defaults. `frameblend ask --help` lists them all.
/**:
  ros__parameters:
    model: auto          # a Hub name or a folder; auto chooses by device and free memory
    image_topic: ""      # Image or CompressedImage. Empty: `image`, or a bag's one colour topic
    pose_topic: ""       # Odometry, PoseStamped or PoseWithCovarianceStamped, best in the map frame
    fps: 0.5             # frames sampled per second
    rotate: 0            # degrees clockwise, for a camera mounted sideways
    max_tokens: 128
    host_budget_gib: auto
    mission_dir: ""      # the journal. Empty: a new folder under ROS_HOME. none: no journal
