# A frame that an answer rests on.

float64 t                              # seconds since the mission's first frame
builtin_interfaces/Time stamp          # the camera's own stamp
float32 score                          # 0 to 1; ranks one answer's frames, and is no probability
bool has_pose                          # false when no pose lay within pose_tolerance of the frame
geometry_msgs/PoseStamped pose         # its stamp is zero, so that it stays valid as a goal
sensor_msgs/CompressedImage thumbnail  # JPEG
uint64 id                              # never changes. ~/picture takes it
string camera
builtin_interfaces/Time wall_time      # zero if the time of day is unknown
bool has_box
float32[4] box                         # left, top, right, bottom, as fractions of the picture
bool has_position
geometry_msgs/PointStamped position    # of the thing. pose is where the robot stood
string place                           # the named area that holds the position, or else the pose
