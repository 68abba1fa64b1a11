# Writes OUTPUT, a DLL's list of exports: what OBJECTS define of the names in the public HEADERS.
# MinGW has no hidden visibility.
file(GLOB headers ${HEADERS}/*.hpp)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  string(REGEX MATCHALL "[A-Za-z0-9_]+" words "${text}")
  foreach(word IN LISTS words)
    set(public_${word} ON)
  endforeach()
endforeach()

# As in exports.map: functions, variables and type information of the namespace cnn.
execute_process(COMMAND ${NM} --extern-only --defined-only --no-sort ${OBJECTS}
                COMMAND grep -oE "[BDRT] _Z(NK?[RO]?|T[ISV]N)3cnn.*"
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(STRIP "${symbols}" symbols)
string(REPLACE "\n" ";" symbols "${symbols}")
list(REMOVE_DUPLICATES symbols)
set(exports "EXPORTS\n")
foreach(symbol IN LISTS symbols)
  string(REGEX MATCH "^(.) (_Z[A-Z]+3cnn([0-9]*)(.*))" symbol "${symbol}")
  if(CMAKE_MATCH_3) # Otherwise it is an operator.
    string(SUBSTRING ${CMAKE_MATCH_4} 0 ${CMAKE_MATCH_3} name)
    if(NOT public_${name})
      continue()
    endif()
  endif()
  if(CMAKE_MATCH_1 STREQUAL T)
    string(APPEND exports "${CMAKE_MATCH_2}\n")
  else()
    string(APPEND exports "${CMAKE_MATCH_2} DATA\n")
  endif()
endforeach()
file(WRITE ${OUTPUT} "${exports}")
