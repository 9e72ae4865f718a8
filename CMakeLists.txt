# Both routes build from this file: colcon directly, and pip through setup.py.
cmake_minimum_required(VERSION 3.21)
project(ortho_recognition)

include(standard_interfaces/wheels.cmake)
find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv action/*.action)
if(PYTHON_ONLY)
  leave_out_cpp()
endif()
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs sensor_msgs std_msgs)
drop_foreign_include_paths()

ament_get_python_install_dir(python_dir)
stand_in_for(tf2_msgs geometry_msgs "${python_dir}")
stand_in_for(vision_msgs geometry_msgs,std_msgs "${python_dir}")
stand_in_for(object_recognition_msgs std_msgs "${python_dir}")
stand_in_for(moveit_msgs geometry_msgs,object_recognition_msgs,shape_msgs,std_msgs "${python_dir}")
stand_in_for(control_msgs builtin_interfaces,sensor_msgs,std_msgs,trajectory_msgs "${python_dir}")

# rosidl has already installed a Python package of this name, and a second one is an error. So the sources are laid
# over it, less whatever an editable pip install has left among them.
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION "${python_dir}/${PROJECT_NAME}"
  PATTERN "__pycache__" EXCLUDE PATTERN "*.so" EXCLUDE PATTERN "msg" EXCLUDE PATTERN "srv" EXCLUDE PATTERN "action" EXCLUDE)

# ament_cmake ignores entry points, so `ortho` is a script bound to the interpreter that ran the build.
configure_file(scripts/ortho.in "${CMAKE_CURRENT_BINARY_DIR}/ortho" @ONLY)
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/ortho" DESTINATION bin)
foreach(node perception recognition replay web gazebo serve_a_drink)
  install(PROGRAMS scripts/node DESTINATION lib/${PROJECT_NAME} RENAME ${node})
endforeach()
# `ros2 launch` runs on the system's Python, and the launch files need the libraries of the one that ran the build.
ament_environment_hooks(scripts/libraries.dsv.in)
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
