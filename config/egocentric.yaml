# The node's usual settings, at their defaults. docs/settings.md lists them all.
/**:
  ros__parameters:
    model: auto          # a Hub name or a folder; auto chooses by device and free memory
    image_topic: ""      # one or several, with commas. Empty: `image`, or a bag's one camera
    pose_topic: ""       # to use in place of TF
    places: ""           # a YAML file of named areas
    watch: ""            # things to raise alerts for, with commas
    fps: 0.5             # frames sampled per second
    rotate: 0            # degrees clockwise, for a camera mounted sideways
    max_tokens: 128
    host_budget_gib: auto
    mission_dir: ""      # the journal. Empty: resume the last mission. Or new, or none
    keep_days: 0.0       # delete frames after this many days of running. 0: never
