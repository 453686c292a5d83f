# Seconds since the mission's first frame.
float64 start
float64 end
