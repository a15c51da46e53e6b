# Compiles the text files of `folder` that match `pattern` into the function embedded_NAME, which `header` declares.
function(rollick_embed result name_of_set header folder pattern)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_SOURCE_DIR}/${folder}/${pattern})
  set(entries "")
  foreach(name IN LISTS names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/${name})
    file(READ ${PROJECT_SOURCE_DIR}/${folder}/${name} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/generated/${name_of_set}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "@header@"
const rollick::EmbeddedFiles& rollick::embedded_@name_of_set@() {
static const EmbeddedFiles files{
@entries@};
return files;
}
]])
  set(${result} ${source} PARENT_SCOPE)
endfunction()
