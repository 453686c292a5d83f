uint8 OK=0
uint8 NOT_READY=1    # the model is not loaded
uint8 NO_FRAMES=2    # nothing has been seen, or nothing between since and until
uint8 BAD_REQUEST=3
uint8 BUSY=4         # too many questions are waiting
uint8 CANCELLED=5
uint8 FAILED=6

std_msgs/Header header
string question
string text
uint8 status
string message       # the reason, when the status is not OK
Evidence[] evidence  # best first
Latency latency
uint32 frames        # sampled in the mission so far
Span covered         # the part of the mission that the answer was drawn from
Span[] gaps          # parts of that with no frames
bool camera_stale    # no usable frames are arriving, so the answer may be out of date
