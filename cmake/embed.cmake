# Compiles the text files of `folder` that match `pattern` into the function embedded_NAME. See src/core/embedded.h.
function(rollick_embed name_of_set folder pattern)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_SOURCE_DIR}/${folder}/${pattern})
  string(APPEND rollick_embedded "const EmbeddedFiles& embedded_${name_of_set}() {\nstatic const EmbeddedFiles files{\n")
  foreach(name IN LISTS names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/${name})
    file(READ ${PROJECT_SOURCE_DIR}/${folder}/${name} text)
    string(APPEND rollick_embedded "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set(rollick_embedded "${rollick_embedded}};\nreturn files;\n}\n" PARENT_SCOPE)
endfunction()

# Adds all those functions to a target, in one source file.
function(rollick_add_embedded target)
  set(source ${PROJECT_BINARY_DIR}/generated/embedded.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "#include \"core/embedded.h\"\nnamespace rollick {\n@rollick_embedded@}\n")
  target_sources(${target} PRIVATE ${source})
endfunction()
