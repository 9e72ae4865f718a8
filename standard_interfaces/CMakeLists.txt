# The few types in use from one upstream package, named by -DPACKAGE, for ROS installs that lack it (the PyPI
# wheels). Their type hashes equal upstream's. rosidl wants a package.xml beside the sources, so the parent project
# copies this file and the package's folder together.
cmake_minimum_required(VERSION 3.21)
project(${PACKAGE})

include("${HELPERS}")
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
string(REPLACE "," ";" NEEDS "${NEEDS}")
foreach(dependency ${NEEDS})
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg action/*.action)
leave_out_cpp()
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${NEEDS})
drop_foreign_include_paths()
ament_package()
