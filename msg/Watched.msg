# The stretches of the mission that have frames. What lies between two is a gap.
Span[] spans
builtin_interfaces/Time[] wall_times  # at the start of each span; zero if unknown
