# farout_embed(SYMBOL FILE...) gives the library `const char SYMBOL[]`: the text of the files, one
# after the other, and then a NUL. At build time this file is also the script that writes it.
if(CMAKE_SCRIPT_MODE_FILE)
  set(text "extern const char ${symbol}[];\nconst char ${symbol}[] = \"\"\n")
  string(REPEAT "\\\\x.." 64 line)
  foreach(file ${files})
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(REGEX REPLACE "(${line})" "\\1\"\n\"" bytes "${bytes}")
    string(APPEND text "\"${bytes}\"\n")
  endforeach()
  file(WRITE ${output} "${text};\n")
  return()
endif()

function(farout_embed symbol)
  set(output ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -Dsymbol=${symbol} "-Dfiles=${ARGN}" -Doutput=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(farout PRIVATE ${output})
endfunction()
