cmake_minimum_required(VERSION 3.20)
project(frameblend_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(interface_dependencies action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(dependency ${interface_dependencies})
  find_package(${dependency} REQUIRED)
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Ask.action
  msg/Alert.msg
  msg/Answer.msg
  msg/Evidence.msg
  msg/Latency.msg
  msg/Sighting.msg
  msg/Span.msg
  msg/Watched.msg
  srv/Browse.srv
  srv/Find.srv
  srv/Forget.srv
  srv/Picture.srv
  srv/Query.srv
  srv/Tell.srv
  DEPENDENCIES ${interface_dependencies}
)

# rosidl owns the Python package, and ament_python_install_package fails beside it before Lyrical.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_dir} PATTERN "*.pyc" EXCLUDE)
install(DIRECTORY config launch resource DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)
install(PROGRAMS scripts/frameblend scripts/frameblend_node DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/frameblend DESTINATION bin)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Not from the source folder, where the sources would hide the generated interfaces.
  ament_add_pytest_test(pytest test TIMEOUT 1800 WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
