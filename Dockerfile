# docker build -t frameblend .
# docker run --net=host --ipc=host -v frameblend:/root/.ros frameblend image_topic:=/camera/image_raw
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /robot

COPY package.xml src/frameblend_ros/
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update && rosdep install --from-paths src --ignore-src -y -t buildtool -t build -t exec \
    && rm -rf /var/lib/apt/lists/*

# For a GPU, name a CUDA that its driver has, such as cu126, and run with --gpus all.
ARG TORCH_BUILD=cpu
COPY requirements/runtime.txt .
RUN python3 -m venv --system-site-packages venv \
    && venv/bin/pip install --no-cache-dir torch --index-url https://download.pytorch.org/whl/${TORCH_BUILD} \
    && venv/bin/pip install --no-cache-dir -r runtime.txt

COPY . src/frameblend_ros
RUN source /opt/ros/${ROS_DISTRO}/setup.bash && colcon build --packages-select frameblend_ros
ENV PATH=/robot/venv/bin:$PATH

# The models are part of the image, so that the robot starts offline.
ARG MODEL=auto
RUN source install/setup.bash && frameblend download --model ${MODEL}

STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", "source install/setup.bash && exec ros2 launch frameblend_ros egocentric.launch.py \"$@\"", "--"]
