# A unit is a set of source files that are compiled as one. Most of the compiler's time goes in the standard library
# and nlohmann/json, so a few large units build several times faster than many small files.

# Sets `result` to the .cpp files that the paths name, relative to `root`. A path is a folder, or a
# pattern such as learn/options.cpp, which also matches in subfolders.
function(rollick_find_sources result root)
  set(found "")
  foreach(path ${ARGN})
    if(NOT path MATCHES "\\.cpp$")
      string(APPEND path "/*.cpp")
    endif()
    file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${root} ${root}/${path})
    list(APPEND found ${files})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# rollick_unit(TARGET NAME [ROOT folder] [LEVEL flag] [HIGHWAY] SOURCES path... [EXCEPT path...] [OPTIONS flag...])
#
# Adds a unit to a target. ROOT is on the target's include path, and is src/ by default. LEVEL is the optimisation level
# of a release build. With HIGHWAY, the unit is compiled once for each instruction set.
function(rollick_unit target name)
  cmake_parse_arguments(unit HIGHWAY "ROOT;LEVEL" "SOURCES;EXCEPT;OPTIONS" ${ARGN})
  if(NOT unit_ROOT)
    set(unit_ROOT ${rollick_root}/src)
  endif()
  rollick_find_sources(files ${unit_ROOT} ${unit_SOURCES})
  rollick_find_sources(excepted ${unit_ROOT} ${unit_EXCEPT})
  list(REMOVE_ITEM files ${excepted})

  if(ROLLICK_UNITY)
    list(TRANSFORM files REPLACE "(.+)" "#include \"\\1\"\n")
    list(JOIN files "" text)
    if(unit_HIGHWAY)  # Each kernel names itself to Highway, so the unit names itself again afterwards.
      set(own_name "#undef HWY_TARGET_INCLUDE\n#define HWY_TARGET_INCLUDE \"units/${name}.cpp\"\n")
      set(text "${own_name}#include <hwy/foreach_target.h>\n${text}${own_name}")
      list(APPEND unit_OPTIONS -I${PROJECT_BINARY_DIR})
    endif()
    set(files ${PROJECT_BINARY_DIR}/units/${name}.cpp)
    file(CONFIGURE OUTPUT ${files} @ONLY CONTENT "${text}")
  else()
    list(TRANSFORM files PREPEND ${unit_ROOT}/)
  endif()
  if(MSVC)
    set(unit_LEVEL "")
  endif()
  target_sources(${target} PRIVATE ${files})
  set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:${unit_LEVEL}>;${unit_OPTIONS}")
endfunction()
