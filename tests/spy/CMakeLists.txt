add_library(datagram_spy MODULE spy.cpp)
target_compile_options(datagram_spy PRIVATE -U_FORTIFY_SOURCE)
target_link_libraries(datagram_spy PRIVATE ${CMAKE_DL_LIBS})
