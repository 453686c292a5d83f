# A stretch of time for which a thing was in view, in seconds since the mission's first frame.
float64 start
float64 end
float32 confidence  # 0 to 1
Evidence evidence   # its clearest frame
