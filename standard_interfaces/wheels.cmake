# What it takes to build on the PyPI ROS wheels. On a stock ROS install that has every package, none of it changes anything.
set(standard_interfaces "${CMAKE_CURRENT_LIST_DIR}")

# The wheels export include paths of the machine that built them, which CMake rejects.
function(drop_foreign_include_paths)
  get_directory_property(imported IMPORTED_TARGETS)
  list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target ${imported})
    get_target_property(dirs ${target} INTERFACE_INCLUDE_DIRECTORIES)
    if(dirs MATCHES "/opt/python/")
      list(FILTER dirs EXCLUDE REGEX "^/opt/python/")
      set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${dirs}")
    endif()
  endforeach()
endfunction()

# Where no headers are installed, nothing can use the C++ types, and they take most of the build's time.
macro(leave_out_cpp)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
endmacro()

# Generate and install the types in use from an upstream package that is absent. `needs` is comma-separated.
function(stand_in_for package needs python_dir)
  find_package(${package} QUIET)
  if(${package}_FOUND)
    return()
  endif()
  include(ExternalProject)
  set(home "${CMAKE_CURRENT_BINARY_DIR}/${package}")
  file(COPY "${standard_interfaces}/${package}/" "${standard_interfaces}/CMakeLists.txt" DESTINATION "${home}/source")
  configure_file("${standard_interfaces}/package.xml.in" "${home}/source/package.xml" @ONLY)
  # One stand-in may need another, which is then built first.
  string(REPLACE "," ";" needed "${needs}")
  foreach(other ${needed})
    if(TARGET stand_in_${other})
      list(APPEND earlier stand_in_${other})
      list(APPEND places "-D${other}_DIR=${CMAKE_CURRENT_BINARY_DIR}/${other}/install/share/${other}/cmake")
    endif()
  endforeach()
  ExternalProject_Add(stand_in_${package} PREFIX "${home}" SOURCE_DIR "${home}/source" DEPENDS ${earlier}
    CMAKE_ARGS ${places} -DPACKAGE=${package} -DNEEDS=${needs} "-DHELPERS=${standard_interfaces}/wheels.cmake"
      "-DCMAKE_INSTALL_PREFIX=${home}/install" -DPYTHON_INSTALL_DIR=py -DBUILD_TESTING=OFF
      "-DPython3_EXECUTABLE=${Python3_EXECUTABLE}")
  install(DIRECTORY "${home}/install/lib/" DESTINATION lib FILES_MATCHING PATTERN "*.so")
  install(DIRECTORY "${home}/install/py/${package}" DESTINATION "${python_dir}")
endfunction()
